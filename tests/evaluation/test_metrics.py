import json

import numpy as np
import pytest
from pytest import approx
from sklearn.metrics import f1_score, roc_auc_score

import osda
from osda.evaluation.openness import Openness

# true, predicted, nearest known class, unknown score
ROWS = [
    ("a", "a", "a", 0.1),
    ("a", "a", "a", 0.2),
    ("a", "a", "a", 0.3),
    ("a", "unknown", "a", 0.7),
    ("b", "b", "b", 0.1),
    ("b", "a", "a", 0.4),
    ("x", "unknown", "a", 0.9),
    ("x", "unknown", "b", 0.7),
    ("x", "unknown", "b", 0.8),
    ("y", "b", "b", 0.35),
]
TRUE, PREDICTED, NEAREST, SCORE = map(list, zip(*ROWS, strict=True))


def test_every_metric_against_values_worked_out_by_hand():
    result = osda.evaluate(TRUE, PREDICTED, known=["a", "b"], unknown_score=SCORE, nearest_class=NEAREST)
    assert result.confusion == [[3, 0, 1], [1, 1, 0], [0, 1, 3]]
    assert result.per_class_recall == {"a": 0.75, "b": 0.5, "x": 1.0, "y": 0.0}
    assert (result.os_star, result.unk, result.unk_per_class, result.all) == (0.625, 0.75, 0.5, 0.7)
    assert result.os == approx(2 / 3)
    assert result.hos == approx(15 / 22)
    assert result.macro_f1 == approx((0.75 + 0.5 + 0.75) / 3)
    assert result.macro_f1_known == approx(0.625)
    assert result.auroc == approx((4 + 5.5 + 6 + 6) / 24)
    assert result.oscr == approx((4 + 4.5 + 5 + 5) / 24)
    assert result.fpr95 == 0.5
    assert result.openness == Openness(approx(1 - (4 / 6) ** 0.5), 0.5, 0.4)
    assert json.loads(json.dumps(result.to_dict()))["hos"] == result.hos


@pytest.mark.parametrize(
    ("known", "unknown", "scheirer", "classes"), [(10, 11, 0.197, 0.524), (25, 40, 0.255, 0.615), (5, 5, 0.184, 0.5)]
)
def test_openness_of_the_usual_splits(known, unknown, scheirer, classes):
    openness = Openness.of(known, known, unknown, 0.5)
    assert (openness.scheirer, openness.classes) == approx((scheirer, classes), abs=5e-4)


@pytest.mark.parametrize("seed", range(5))
def test_auroc_and_f1_agree_with_scikit_learn_under_ties(seed):
    rng = np.random.default_rng(seed)
    true, predicted, score = rng.integers(-1, 4, 200), rng.integers(-1, 4, 200), rng.integers(8, size=200)
    result = osda.evaluate(true, predicted, known=range(4), unknown_score=score)
    assert result.auroc == approx(roc_auc_score(true == -1, score))
    assert result.macro_f1 == approx(f1_score(true, predicted, average="macro"))


def test_a_known_class_that_the_target_lacks_is_left_out_of_the_mean():
    assert osda.evaluate(TRUE, PREDICTED, known=["a", "b", "c"]).os_star == 0.625


def test_undefined_metrics_are_none_with_the_reason():
    closed = osda.evaluate(["a", "b"], ["a", "unknown"], known=["a", "b"], unknown_score=[0, 1])
    assert (closed.hos, closed.unk, closed.auroc, closed.os_star) == (None, None, None, 0.5)
    assert closed.undefined["hos"] == "the truth holds no unknown items"
    new = osda.evaluate(["x", "y"], ["a", "unknown"], known=["a"])
    assert (new.hos, new.unk, new.undefined["os_star"]) == (None, 0.5, "the truth holds no known items")


def test_hos_is_zero_when_everything_is_wrong():
    assert osda.evaluate(["a", "x"], ["unknown", "a"], known=["a"]).hos == 0


def test_classes_match_by_name_across_types_and_spellings():
    assert osda.evaluate([1.0, 2.0, 7.0], ["1", "2", "-1"], known=[1, 2]).hos == 1
    assert osda.evaluate(["Cat ", "007"], ["cat", "7"], known=["cat", "7"]).confusion == [
        [1, 0, 0],
        [0, 0, 0],
        [0, 1, 0],
    ]


def test_ignored_classes_and_rows_labelled_for_fitting_are_left_out():
    given = [None] * 3 + ["a"] + [None] * 6
    result = osda.evaluate(TRUE, PREDICTED, known=["a", "b"], ignore=["y"], y_target=given)
    assert (result.n_items, result.os_star, result.unk) == (8, 0.75, 1.0)
