import math

import numpy as np
import pytest
import torch
from torch import nn

import osda
from osda.data.dataset import Dataset
from osda.data.images import ImageSet
from osda.training.neighbour_tuning import NeighbourTuning, contrastive_loss, neighbour_pairs
from osda.workflows import tuning

BRIEF = {"steps": 4, "batch_size": 4}


def network(scale=1.0):
    torch.manual_seed(0)
    made = nn.Sequential(nn.Conv2d(1, 4, 3, bias=False), nn.AdaptiveAvgPool2d(4), nn.Flatten())
    made[0].weight.data *= scale
    return made


def adapt(folders, out=None, finetune=True, **settings):
    options = {"backbone": network(), "mean": 0, "std": 1, "report": False, "device": "cpu"}
    return osda.adapt(*folders, out=out, finetune=finetune, settings=settings, **options)


def test_the_contrastive_loss_by_hand():
    vectors = torch.tensor([[1.0, 0], [0, 2], [3, 0], [0, 1]])
    assert contrastive_loss(vectors, 0.5).item() == pytest.approx(math.log(1 + 2 * math.exp(-2)))


def test_rows_are_paired_within_their_cluster_even_if_there_are_few():
    vectors = np.repeat(np.eye(3), 4, axis=0) + np.random.default_rng(0).normal(9, 0.01, (12, 3))
    first, second = neighbour_pairs(vectors)
    assert len(set(zip(first, second, strict=True))) == 48 and (first // 4 == second // 4).all()
    assert [rows.tolist() for rows in neighbour_pairs(vectors[:1])] == [[0], [0]]


def test_the_rate_follows_the_size_of_the_weights():
    images, changes = np.random.default_rng(0).integers(256, size=(8, 12, 12), dtype=np.uint8), []
    for own in (network(), network(20)):
        fitted = NeighbourTuning(backbone=own, device="cpu", **BRIEF).fit(images, np.arange(8) % 2, X_target=images)
        changes.append(((next(fitted.body_.parameters()) - own[0].weight).norm() / own[0].weight.norm()).item())
    assert 1e-3 < changes[0] < 2e-2 and changes[1] == pytest.approx(changes[0], rel=0.3)


@pytest.mark.parametrize(
    ("scores", "n_steps", "reason"),
    [([0.9], 0, "already suits the data.* 90%"), ([0.7, 0.78], 4, "70% to 78%"), ([0.7, 0.6], 4, "no clear gain")],
)
def test_without_a_clear_gain_the_answers_are_the_frozen_ones(
    image_folders, tmp_path, monkeypatch, steps_taken, scores, n_steps, reason
):
    left = iter(scores)
    monkeypatch.setattr(tuning, "_expected_score", lambda *_: next(left))
    with pytest.warns(osda.OsdaWarning, match=f"frozen backbone is kept.*{reason}"):
        model = adapt(image_folders, tmp_path / "run", **BRIEF)
    assert steps_taken["count"] == n_steps
    assert "frozen backbone is kept" in (tmp_path / "run" / "summary.json").read_text()
    expected = adapt(image_folders, finetune=False).predict_proba(image_folders[1])
    np.testing.assert_array_equal(model.predict_proba(image_folders[1]), expected)


def test_a_clear_gain_is_kept_and_an_unreadable_image_left_out(image_folders, monkeypatch):
    (image_folders[1] / "cat" / "broken.png").write_bytes(b"no image")
    left = iter([0.7, 0.85])
    monkeypatch.setattr(tuning, "_expected_score", lambda *_: next(left))
    with pytest.warns(osda.OsdaWarning, match="cannot be read") as caught:
        assert adapt(image_folders, **BRIEF).encoder.describe()["finetuned"]
    assert sum("broken" in str(warning.message) for warning in caught) == 1


def test_a_resumed_run_ends_as_an_unbroken_one(image_folders, steps_taken):
    expected = adapt(image_folders, always_tune=True, **BRIEF).predict_proba(image_folders[1])
    steps_taken.update(count=0, stop=2)
    with pytest.raises(KeyboardInterrupt):
        adapt(image_folders, always_tune=True, checkpoint_seconds=0.0, **BRIEF)
    resumed = adapt(image_folders, always_tune=True, **BRIEF)
    np.testing.assert_array_equal(resumed.predict_proba(image_folders[1]), expected)
    assert steps_taken["count"] == 4


def test_samples_keep_small_classes_and_ignore_the_order_of_files(monkeypatch):
    monkeypatch.setattr(tuning, "_ITEMS", 12)
    monkeypatch.setattr(tuning, "_ITEMS_PER_CLASS", 1)
    images = ImageSet.of(np.random.default_rng(0).integers(256, size=(50, 4, 4), dtype=np.uint8))
    data = Dataset("images", np.arange(50), images, np.repeat(["common", "rare"], [47, 3]))
    backwards = data.take(np.arange(50)[::-1])
    (source, target), again = tuning._samples(data, data), tuning._samples(backwards, backwards)
    assert (len(source), len(target), np.sum(source.labels == "rare")) == (12, 12, 3)
    assert [source.ids.tolist(), target.ids.tolist()] == [sample.ids.tolist() for sample in again]


WORKER = """
import sys, numpy as np, torch, osda
from osda.workflows import tuning
tuning._SUITS, tuning._LEAST_GAP_CLOSED = 2, -np.inf
torch.manual_seed(0)
own = torch.nn.Sequential(torch.nn.Conv2d(1, 4, 3), torch.nn.AdaptiveAvgPool2d(4), torch.nn.Flatten())
model = osda.adapt(*sys.argv[1:3], backbone=own, finetune=True, settings={"steps": 3})
np.save(sys.argv[3], np.concatenate([values.numpy().ravel() for values in model.encoder.backbone.weights.values()]))
"""


def test_two_processes_judge_and_tune_together(image_folders, tmp_path, in_two_processes):
    in_two_processes(WORKER, *image_folders, tmp_path / "{rank}.npy")
    np.testing.assert_array_equal(np.load(tmp_path / "0.npy"), np.load(tmp_path / "1.npy"))
