"""Energy, the largest logit, Mahalanobis, kNN and ViM, on cases worked by hand."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.ensemble import RandomForestClassifier

import osda
from osda.core.linear import LinearHead

# Two classes, around (4, 0, 0) and (0, 4, 0). Their variances are 1/3, 1/3 and 1/12, with no covariance.
STEPS = np.vstack([np.diag([1, 1, 0.5]), -np.diag([1, 1, 0.5])])
X, y = np.vstack([STEPS + np.array([4, 0, 0]), STEPS + np.array([0, 4, 0])]), np.repeat([0, 1], 6)
FIRST_TWO = LinearHead(np.eye(3, 2), np.zeros(2))


def scores(name, rows, classifier=FIRST_TWO, source=X, **settings):
    return osda.create(name, classifier=classifier, **settings).fit(source, y).unknown_score(rows)


def test_the_largest_logit():
    assert_allclose(scores("max-logit", [[3, 1, 9], [-2, -5, 0]]), [-3, 2])


def test_energy():
    rows = [[np.log(9), np.log(16), 0], [1000, 1000, 0]]
    assert_allclose(scores("energy", rows), [-np.log(25), -1000 - np.log(2)])
    assert_allclose(scores("energy", rows, temperature=2), [-2 * np.log(7), -1000 - 2 * np.log(2)])


def test_mahalanobis():
    rows = [[4, 0, 0], [5, 0, 0], [0, 4, 1], [2, 2, 0]]
    assert_allclose(scores("mahalanobis", rows, shrinkage=0), [0, 1.5, 6, 12], atol=1e-9)
    assert_allclose(scores("mahalanobis", rows, shrinkage=1), [0, 2, 2, 16], atol=1e-9)


def test_knn_takes_the_kth_distance_between_directions():
    # Two source rows lie on each class's axis, and the next two at this angle to it.
    chord = 2 * np.sin(np.arctan(0.5 / 4) / 2)
    assert_allclose(scores("knn", [[70, 0, 0], [0, 0.1, 0]], n_neighbours=2), 0, atol=1e-7)
    assert_allclose(scores("knn", [[70, 0, 0], [0, 0.1, 0]], n_neighbours=3), chord)
    assert_allclose(scores("knn", [[-1, -1, 0]], n_neighbours=1000), np.sqrt(2 + 2 * 5 / 34**0.5))


def test_vim_measures_the_residual_from_where_the_logits_vanish():
    # The axes leave the third column, whose mean size is 1/6. The mean largest logit is 4, so the gain is 24.
    rows, expected = np.array([[0, 0, 0], [np.log(3), 0, -0.5]]), [-np.log(2), 12 - np.log(4)]
    assert_allclose(scores("vim", rows, n_dimensions=2), expected)
    origin = np.array([7, -3, 0])
    moved = LinearHead(np.eye(3, 2), -origin[:2])
    assert_allclose(scores("vim", rows + origin, moved, X + origin, n_dimensions=2), expected)


def test_vim_rejects_a_large_residual_even_if_all_logits_are_negative():
    low = LinearHead(np.eye(3, 2), np.full(2, -50.0))
    near, far = scores("vim", [[4, 0, 0], [4, 0, 9]], low, n_dimensions=2)
    assert far > near


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"classifier": RandomForestClassifier(3, random_state=0).fit(X, y)}, "use energy"),
        ({"n_dimensions": 3}, "n_dimensions below 3"),
    ],
)
def test_vim_names_mistakes(settings, message):
    with pytest.raises(osda.InputError, match=message):
        osda.ViM(**settings).fit(X, y)


def test_a_covariance_too_large_to_invert_is_refused():
    with pytest.raises(osda.InputError, match=r"at most 4,096 features.*use knn or vim"):
        osda.Mahalanobis().fit(np.random.default_rng(0).normal(size=(12, 5000)), y)


def test_the_scores_agree_with_pytorch_ood():
    pytest.importorskip("pytorch_ood")
    from scripts.compare_scores import differences

    assert differences() == pytest.approx(
        dict.fromkeys(["max-logit", "energy", "mahalanobis", "knn", "vim"], 0), abs=1e-3
    )
