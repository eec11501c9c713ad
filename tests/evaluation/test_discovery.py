from math import log

import numpy as np
import pytest

import osda

TRUTH = [*"aaaa", *"bb", *"xxxx", *"yyyy"]
PREDICTED = [*"aaab", "b", "?", *"???a", *"????"]


def test_h3_worked_by_hand():
    """Only direction counts. One ``x`` points as the ``y`` do, so the clusters hold xxx and xyyyy."""
    features = [[1, 1]] * 6 + [[1, 0], [50, 1], [3, 0], [0, 50], [0, 1], [1, 60], [0, 2], [0, 1]]
    information = 3 / 8 * log(2) + 1 / 8 * log(2 / 5) + 4 / 8 * log(8 / 5)
    nmi = information / ((log(2) - 3 / 8 * log(3 / 8) - 5 / 8 * log(5 / 8)) / 2)
    os_star, unk = (3 / 4 + 1 / 2) / 2, 7 / 8
    assert osda.h3_score(TRUTH, PREDICTED, ["a", "b"], features) == pytest.approx(3 / (1 / os_star + 1 / unk + 1 / nmi))


def test_h3_is_zero_if_a_part_is_and_undefined_without_two_new_classes():
    features = np.eye(4)[np.unique(TRUTH, return_inverse=True)[1]]
    assert osda.h3_score(TRUTH, ["a"] * 14, ["a", "b"], features) == 0
    assert osda.h3_score(TRUTH, PREDICTED, ["a", "b"], np.ones((14, 2))) == 0
    assert osda.h3_score(TRUTH, PREDICTED, ["a", "b", "x"], features) is None
    assert osda.h3_score(TRUTH, PREDICTED, ["other"], features) is None
    with pytest.raises(osda.InputError, match="each of the 14 items"):
        osda.h3_score(TRUTH, PREDICTED, ["a", "b"], features[:3])


@pytest.mark.parametrize("name", ["ovanet", "dance", "mlnet", "uniot", "glc", "lead"])
def test_recent_adapters_give_their_learnt_features(name, task):
    features = osda.create(name).fit(task.X, task.y, X_target=task.X_target).adapted_features(task.X_target)
    np.testing.assert_allclose(np.linalg.norm(features, axis=1), 1, rtol=1e-5)
    nearest = np.argmax(features @ features.T - 2 * np.eye(len(features)), axis=1)
    assert np.mean(task.y_true[nearest] == task.y_true) > 0.9
