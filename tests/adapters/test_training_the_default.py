"""The script that makes the default method's weights."""

from pathlib import Path

import numpy as np
import pytest
import torch

import osda
from osda_adapters.graph_anchors import GraphAnchors
from osda_adapters.graph_anchors.answers import write_weights
from scripts.train_default.corpus import UNLABELLED, Corpus, family
from scripts.train_default.examples import make_examples
from scripts.train_default.training import Recipe, train
from scripts.train_default.unseen import deal
from tests.adapters.test_graph_anchors import gaussians


@pytest.mark.skipif(not hasattr(torch.optim, "Muon"), reason="training the weights needs torch 2.9")
def test_a_short_training_on_generated_data_gives_weights_that_work(tmp_path):
    network = train(make_examples(None, range(30), seed=0), Recipe(steps=70, tasks=6, rows=48), [0])
    write_weights(tmp_path / "weights.npz", [network])
    X, y, X_target, truth = gaussians(separation=1.2)
    method = type("Trained", (GraphAnchors,), {"weights_file": tmp_path / "weights.npz"})().fit(X, y, X_target=X_target)
    assert osda.evaluate(truth, method.predict(X_target), known=range(5)).hos >= 0.85


@pytest.mark.skipif(not hasattr(torch.optim, "Muon"), reason="training the weights needs torch 2.9")
def test_a_short_training_with_labels_gives_weights_that_work(tmp_path):
    examples = make_examples(None, range(12), 0, GraphAnchors.weights_file)
    write_weights(tmp_path / "weights.npz", [train(examples, Recipe(steps=70, tasks=6, rows=48), [0])])
    X, y, X_target, truth = gaussians(separation=1.2)
    told = np.where(np.arange(len(truth)) % 20 == 0, np.where(truth < 5, truth, -1), None)
    method = type("Trained", (GraphAnchors,), {"label_weights_file": tmp_path / "weights.npz"})()
    assert osda.evaluate(truth, method.fit_decide(X, y, X_target, told).label, range(5), y_target=told).hos >= 0.85


def test_relatives_share_a_fold():
    sets = [Path(name) for name in ("crops-years", "office-surf", "crops-regions", "wifi")]
    assert deal(sets, 2) == [["crops", "wifi"], ["office"]]
    assert family("office31-resnet50") == "office"


def test_no_example_comes_from_a_family_that_is_held_out(tmp_path):
    X, y, X_target, truth = gaussians()
    sets = [tmp_path / name for name in ("kept", "held-out", "held2")]
    for folder in sets:
        folder.mkdir()
        np.savez(folder / "a.npz", X=X, y=y)
        np.savez(folder / "b.npz", X=X_target, y=truth)
    files = Corpus(sets, tmp_path / "cache", effort=1e-4, jobs=1).files(UNLABELLED, without=["held"])
    assert [path.name.partition(".")[0] for path in files] == ["generated", "kept"]
