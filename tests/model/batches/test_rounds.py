"""What one round of adaptation hands to the next: names, corrections, group numbers and shares."""

import json
import zipfile
from functools import partial

import numpy as np
import pandas as pd
import pytest
import torch
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from torch import nn

import osda
from osda.core.arrays import unit
from tests.storage.make_fixtures import FIXTURES

pytestmark = pytest.mark.filterwarnings("ignore::osda.OsdaWarning")

NAMES = np.array(["ant", "bee", "cat", "moth", "newt", "owl"])
ANT, BEE, CAT, MOTH, NEWT, OWL = range(6)
OLD = (ANT, BEE, CAT)
CENTRES = 9 * np.eye(6, 12)


def batch(classes, seed, shift=0.0, per_class=30, centres=CENTRES):
    codes = np.repeat(classes, per_class)
    rng = np.random.default_rng(seed)
    return centres[codes] + shift + rng.normal(size=(len(codes), centres.shape[1])), NAMES[codes]


def labels(rows, names):
    return pd.DataFrame({"id": rows, "label": names})


def share(model, X, truth, name, answer=None):
    return np.mean(model.predict(X)["label"][truth == name] == (name if answer is None else answer))


def groups(model, X, truth):
    """The one group that nearly all items of each unknown class have."""
    found = model.predict(X)["group"].groupby(truth).agg(lambda column: column.value_counts().head(1).to_dict())
    return {name: number for name, top in found.items() for number, count in top.items() if count >= 25}


SOURCE = batch(OLD, 0)
STARTS = {
    "data": lambda: SOURCE,
    "source model": lambda: osda.train(SOURCE),
    "classifier": lambda: LogisticRegression().fit(*SOURCE),
}


@pytest.mark.parametrize("start", STARTS)
def test_a_class_named_from_one_row_outlasts_batches_that_lack_it(start, tmp_path):
    model = osda.adapt(STARTS[start](), batch((*OLD, MOTH), 1)[0], target_labels=labels([90], "moth"))
    for seed in range(2, 6):
        model.save(tmp_path / "model.osda")
        model = osda.adapt(tmp_path / "model.osda", batch(OLD, seed)[0])
    X, truth = batch((*OLD, MOTH, NEWT), 9, shift=0.3)
    model = osda.adapt(model, X)
    assert model.classes_.tolist() == ["ant", "bee", "cat", "moth"]
    assert osda.evaluate(truth, model.predict(X)["label"], model.classes_).hos > 0.95


def test_a_name_whose_row_stood_alone_finds_its_class_later():
    lone = batch([MOTH], 7, per_class=1)[0]
    first = osda.adapt(SOURCE, np.vstack([batch(OLD, 1)[0], lone]), target_labels=labels([90], "moth"))
    X, truth = batch((*OLD, MOTH), 2)
    assert share(osda.adapt(first, X), X, truth, "moth") > 0.9
    # It is kept about as far from that row as another moth would be.
    assert 1.5 < np.linalg.norm(first.statistics.means - lone, axis=1).min() < 6


@pytest.mark.parametrize("name", [7, "moth"])
def test_numbered_classes_stay_numbers(name):
    model = osda.adapt((SOURCE[0], np.repeat(OLD, 30)), batch((*OLD, MOTH), 1)[0], target_labels=labels([90], name))
    X = batch((*OLD, MOTH, NEWT), 2)[0]
    model = osda.adapt(osda.adapt(model, batch(OLD, 3)[0]), X)
    assert model.labels_.tolist() == [0, 1, 2, name, -1]
    assert np.mean(model.predict(X)["label"] == np.repeat(model.labels_, 30)) > 0.95


def table(X):
    return pd.DataFrame(X).add_prefix("x").assign(site=np.where(X[:, -1] > 0, "north", "south"))


def cells(X):
    anndata = pytest.importorskip("anndata")
    counts = sparse.csr_matrix(np.rint(np.tile(X.clip(0), 3) ** 2 + 1))
    return anndata.AnnData(counts, var=pd.DataFrame(index=[f"G{gene}" for gene in range(36)]))


def pictures(X):
    return np.kron((40 + 15 * X).clip(0, 255).reshape(-1, 3, 4), np.ones((4, 3))).astype(np.uint8)


def network():
    torch.manual_seed(0)
    return nn.Sequential(nn.Linear(12, 24), nn.Tanh(), nn.Linear(24, 3))


TUNING = {"backbone": "small-cnn", "image_size": 12, "settings": {"steps": 3, "batch_size": 8}}
FORMS = {
    "table": (table, {}),
    "wide sparse": (lambda X: sparse.csr_array(np.pad(np.tile(X, 25).astype("f4"), ((0, 0), (0, 3000)))), {}),
    "cells": (cells, {}),
    "images": (pictures, {"backbone": "pixels", "image_size": 12}),
    "own network": (np.asarray, {"backbone": network}),
    "tuned backbone": (pictures, TUNING),
    "network method": (pictures, TUNING | {"method": "osbp"}),
    "another adapter": (np.asarray, {"method": "ati"}),
    "a recognizer that keeps rows": (np.asarray, {"method": "osnn"}),
}


@pytest.mark.parametrize("form", FORMS)
def test_names_and_corrections_last_in_every_form(form, tmp_path):
    shaped, options = FORMS[form]
    own = {"backbone": network()} if form == "own network" else {}
    source = shaped(SOURCE[0])
    if form == "cells":
        source.obs["label"] = SOURCE[1]
    else:
        source = source.assign(label=SOURCE[1]) if form == "table" else (source, SOURCE[1])
    first = batch((*OLD, MOTH), 1)[0]
    given = labels([0, 30, *range(90, 96)], ["cat", "unknown", *["moth"] * 6])
    osda.adapt(source, shaped(first), target_labels=given, out=tmp_path / "one", report=False, **options | own)
    second = osda.adapt(tmp_path / "one", shaped(batch(OLD, 2)[0]), **own)
    X, truth = batch((*OLD, MOTH), 3)
    X[[5, 6]] = first[[0, 30]]
    third = osda.adapt(second, shaped(X), out=tmp_path / "three", report=False)
    assert share(third, shaped(X), truth, "moth") >= 0.8
    assert pd.read_csv(tmp_path / "three/predictions.csv")["label"][[5, 6]].tolist() == ["cat", "unknown"]
    assert second.predict(shaped(first))["label"][[0, 30]].tolist() == ["cat", "unknown"]
    assert json.loads((tmp_path / "three/summary.json").read_text())["target"]["labelled_ids"] == ["5", "6"]
    assert not {5, 6} & set(pd.read_csv(tmp_path / "three/review.csv")["id"])


def test_a_part_of_a_class_that_was_corrected_stays_so():
    first = batch((*OLD, MOTH), 1)[0]
    model = osda.adapt(SOURCE, first, target_labels=labels(range(90, 100), "ant"))
    X, truth = batch((*OLD, MOTH, NEWT), 3)
    model = osda.adapt(osda.adapt(model, batch(OLD, 2)[0]), X)
    assert share(model, X, truth, "moth", "ant") > 0.9 and share(model, X, truth, "newt", "unknown") > 0.9


def test_a_look_alike_that_was_labelled_unknown_stays_unknown():
    centres = CENTRES.copy()
    centres[MOTH] = centres[ANT] + 0.5 * centres[MOTH]
    draw = partial(batch, (BEE, CAT, MOTH), centres=centres)
    X, truth = draw(2)
    assert share(osda.adapt(SOURCE, X), X, truth, "moth", "unknown") < 0.3
    model = osda.adapt(osda.adapt(SOURCE, draw(1)[0], target_labels=labels(range(60, 70), "unknown")), X)
    assert share(model, X, truth, "moth", "unknown") > 0.8
    assert not any(model.method.labels_given_to(X))


def test_the_same_batch_again_adds_labels_and_is_one_batch():
    X, truth = batch((*OLD, MOTH, NEWT, OWL), 1)
    first = osda.adapt(SOURCE, X, target_labels=labels([90], "moth"))
    second = osda.adapt(first, X[::-1], target_labels=labels([179 - 120], "newt"))
    assert share(second, X, truth, "moth") > 0.9 and share(second, X, truth, "newt") > 0.9
    assert groups(second, X, truth) == {"owl": groups(first, X, truth)["owl"]}
    renamed = osda.adapt(second, X, target_labels=labels([90], "butterfly"))
    assert renamed.classes_.tolist() == ["ant", "bee", "cat", "butterfly", "newt"]
    assert len(renamed.history.batches) == 1


def test_known_leaves_a_class_out_from_then_on():
    X, truth = batch((*OLD, MOTH), 1)
    model = osda.adapt(SOURCE, X, target_labels=labels([0, 90], ["ant", "moth"]))
    model = osda.adapt(osda.adapt(model, batch(OLD, 2)[0], known=["bee", "cat", "moth"]), X)
    assert model.classes_.tolist() == ["bee", "cat", "moth"] and share(model, X, truth, "ant", "unknown") == 1
    with pytest.raises(osda.InputError, match="has no class 'ant'"):
        osda.adapt(model, X, known=["ant"])


def test_groups_keep_their_numbers_and_new_ones_get_unused_ones(run_osda, tmp_path):
    months = [(MOTH, NEWT), (NEWT,), (OWL, MOTH), (NEWT, OWL, MOTH)]
    np.savez(source := tmp_path / "source.npz", X=SOURCE[0], y=SOURCE[1])
    found = []
    for month, new in enumerate(months):
        X, truth = batch((*OLD, *new), month + 1, shift=0.2 * month)
        np.save(target := tmp_path / f"month{month}.npy", X)
        assert run_osda("adapt", source, target, "--out", tmp_path / str(month), "--no-report").code == 0
        source = tmp_path / str(month)
        written, again = pd.read_csv(source / "predictions.csv"), osda.load(source).predict(X)
        np.testing.assert_array_equal(written["group"], again["group"].astype(float))
        found.append(groups(osda.load(source), X, truth))
    moth, newt = found[0]["moth"], found[0]["newt"]
    assert {moth, newt} == {0, 1}
    assert found[1:] == [{"newt": newt}, {"moth": moth, "owl": 2}, {"moth": moth, "newt": newt, "owl": 2}]
    # The second model's own batch had no moth.
    assert groups(osda.load(tmp_path / "1"), *batch((MOTH, NEWT), 9)) == found[0]

    batches = json.loads((source / "summary.json").read_text())["batches"]
    assert [(each["name"][-10:], each["n_items"]) for each in batches] == [
        (f"month{month}.npy", 90 + 30 * len(new)) for month, new in enumerate(months)
    ]
    assert batches[1]["shares"] == pytest.approx(dict.fromkeys(["ant", "bee", "cat", "unknown"], 0.25), abs=0.02)
    assert batches[2]["groups"] == pytest.approx({str(moth): 0.2, "2": 0.2}, abs=0.02)


def test_the_number_of_a_group_that_was_named_is_not_given_again():
    model = osda.adapt(SOURCE, batch((*OLD, MOTH), 1)[0])
    model = osda.adapt(model, batch((*OLD, MOTH), 2)[0], target_labels=labels([90], "moth"))
    X, truth = batch((*OLD, MOTH, NEWT), 3)
    model = osda.adapt(model, X)
    assert share(model, X, truth, "moth") > 0.9 and groups(model, X, truth)["newt"] > 0
    assert 0 not in model.statistics.groups


def test_a_model_stops_growing():
    model, sizes = SOURCE, []
    for seed in range(1, 8):
        model = osda.adapt(model, batch(OLD, seed, per_class=60)[0])
        sizes.append(model.statistics.counts.sum())
    assert sizes[2] > 2 * len(SOURCE[0]) and sizes[-1] < 1.1 * sizes[2]


@pytest.mark.parametrize("case", ["run-target-labels", "run-source-free"])
def test_a_run_of_the_first_release_is_adapted_by_its_answers(case, tmp_path):
    with zipfile.ZipFile(FIXTURES / f"{case}.1.zip") as fixture:
        fixture.extractall(tmp_path)
    items, classes = pd.read_csv(tmp_path / "items.csv"), osda.load(tmp_path / "run").classes_
    model = osda.adapt(tmp_path / "run", items)
    assert model.classes_.tolist() == classes.tolist()
    assert (
        np.mean(model.predict(items)["label"] == items["label"].where(items["label"].isin(classes), "unknown")) > 0.85
    )


def test_a_class_that_an_old_model_cannot_place_is_named():
    old, (X, truth) = osda.adapt(SOURCE, batch(OLD, 1)[0]), batch((ANT, BEE, MOTH), 2)
    old.statistics = old.history = None
    with pytest.raises(osda.InputError, match=r"no statistics of 'cat'.*--known"):
        osda.adapt(old, X)
    assert osda.evaluate(truth, osda.adapt(old, X, known=["ant", "bee"]).predict(X)["label"], ["ant", "bee"]).hos > 0.9


def test_an_old_source_free_model_keeps_the_class_that_was_named():
    old = osda.adapt(trained := osda.train(SOURCE), batch((*OLD, MOTH), 1)[0], target_labels=labels([90], "moth"))
    old.statistics, old.history = trained.statistics, None
    X, truth = batch((BEE, MOTH), 2)
    model = osda.adapt(old, X)
    assert model.classes_.tolist() == ["ant", "bee", "cat", "moth"] and share(model, X, truth, "moth") > 0.85


def test_no_cluster_gives_a_row_of_a_batch_away():
    centres = np.random.default_rng(0).normal(size=(6, 200))
    X = np.vstack([batch(OLD, 1, centres=centres)[0], batch((MOTH, NEWT, NEWT), 2, 0, 1, centres)[0]])
    given = labels([0, 90, 91, 92], ["bee", "moth", "newt", "newt"])
    kept = osda.adapt(batch(OLD, 0, centres=centres), X, target_labels=given).statistics
    assert {1, 2} <= set(kept.counts)
    own, stored = (unit(rows - rows @ np.linalg.pinv(centres) @ centres) for rows in (X, kept.means))
    assert np.abs(own @ np.vstack([stored, unit(kept.spread.directions)]).T).max() < 0.85


ODD = {
    "one row": lambda: (SOURCE, batch([ANT], 1, per_class=1)[0]),
    "copies of one row": lambda: (SOURCE, np.tile(batch([ANT], 1, per_class=1)[0], (40, 1))),
    "only unknowns": lambda: (SOURCE, batch([MOTH], 1)[0]),
    "one row of each class": lambda: ((SOURCE[0][::30], SOURCE[1][::30]), batch(OLD, 1)[0]),
}


@pytest.mark.parametrize("case", ODD)
def test_an_odd_batch_loses_no_class(case):
    source, odd = ODD[case]()
    X, truth = batch(OLD, 2)
    model = osda.adapt(osda.adapt(osda.adapt(source, odd), odd + 0.1), X)
    assert np.mean(model.predict(X)["nearest_class"] == truth) > 0.95


def test_examples_of_unknowns_last():
    model = osda.adapt(batch((*OLD, OWL), 0), batch(OLD, 1)[0], source_unknown=["owl"])
    X, truth = batch((*OLD, OWL), 2)
    model = osda.adapt(model, X, method="background", settings={"steps": 60})
    assert model.classes_.tolist() == ["ant", "bee", "cat"] and share(model, X, truth, "owl", "unknown") > 0.9
