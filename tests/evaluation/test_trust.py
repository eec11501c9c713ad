import json
from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier

import osda
from osda.evaluation.trust import verdict


def judged(expected, confidence=(0.9,) * 100, **changes):
    state = {"classes_": np.array(["a", "b"]), "threshold": None, "expected_score_": expected}
    return verdict(SimpleNamespace(**state | changes), confidence)


@pytest.mark.parametrize(
    ("expected", "level"), [(0.2, "low"), (0.59, "low"), (0.6, "medium"), (0.79, "medium"), (0.8, "high"), (1, "high")]
)
def test_the_level_follows_the_expected_score(expected, level):
    trust = judged(expected)
    assert (trust["level"], trust["expected_score"], len(trust["reasons"])) == (level, expected, 1)
    assert f"{100 * expected:.0f}%" in trust["reasons"][0]


@pytest.mark.parametrize(
    ("changes", "level", "words"),
    [
        ({"class_presence_": np.array([0.1, 0.2])}, "low", "nearly all new"),
        ({"class_presence_": np.array([0.1, 0.9])}, "high", "'a'"),
        ({"confidence": [0.9] * 29}, "medium", "under 30 items"),
        ({"confidence": [0.5] * 30 + [0.9] * 70}, "high", "30% of the items"),
        ({"unknown_share_interval_": (0.1, 0.7)}, "high", "10% to 70%"),
        ({"threshold": 0.9}, "medium", "threshold"),
    ],
)
def test_each_doubt_is_a_reason_and_may_lower_the_level(changes, level, words):
    trust = judged(0.95, **changes)
    assert trust["level"] == level
    assert words in trust["reasons"][1]


def test_a_run_opens_with_its_verdict(npz_files, run_osda, tmp_path):
    result = run_osda("adapt", *npz_files, "--out", tmp_path / "run", "--no-report")
    trust = json.loads((tmp_path / "run/summary.json").read_text())["trust"]
    assert result.out.splitlines()[:2] == ["Trust: high", f"- {trust['reasons'][0]}"]
    assert trust["advice"] in result.out


def test_classes_that_overlap_are_rated_low(tmp_path):
    rng, y = np.random.default_rng(0), np.arange(600) % 6
    X, X_target = (0.5 * np.eye(6, 12)[y] + rng.normal(size=(600, 12)) for _ in range(2))
    osda.adapt((X[y < 4], y[y < 4]), X_target, out=tmp_path, report=False)
    assert json.loads((tmp_path / "summary.json").read_text())["trust"]["level"] == "low"


def test_a_run_from_a_classifier_alone_is_at_most_medium(task, tmp_path):
    classifier = RandomForestClassifier(10, random_state=0).fit(task.X, task.y)
    osda.adapt(classifier, task.X_target, out=tmp_path, report=False)
    trust = json.loads((tmp_path / "summary.json").read_text())["trust"]
    assert trust["expected_score"] >= 0.8 and trust["level"] == "medium"
    assert "classifier" in trust["reasons"][1]


def test_a_method_that_cannot_judge_itself_gives_no_verdict(task):
    assert verdict(osda.create("osnn").fit(task.X, task.y), np.ones(100)) is None


@pytest.mark.parametrize(("source", "target"), [("amazon", "webcam"), ("dslr", "amazon")])
def test_office31_is_rated_high(real_data, source, target):
    one, other = (np.load(real_data / f"features/office31-resnet50/{name}.npz") for name in (source, target))
    names = np.unique(one["y"])
    known, rows = np.isin(one["y"], names[:10]), other["X"][~np.isin(other["y"], names[10:20])]
    method = osda.create().fit(one["X"][known], one["y"][known], X_target=rows)
    assert verdict(method, method.decide(rows).confidence)["level"] == "high"
