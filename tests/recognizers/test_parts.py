from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import approx_fprime
from scipy.spatial.distance import cdist
from scipy.special import expit, log_softmax, softmax
from sklearn.svm import SVC

from osda.core.scaling import Scaler
from osda.recognizers.parts import calibration
from osda.recognizers.parts.distances import class_minima, extend_neighbours
from osda.recognizers.parts.one_vs_rest import KernelSVMs
from osda.recognizers.parts.platt import Platt
from osda.recognizers.parts.prototypes import k_medoids, metric_gradient, whitening


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_one_vs_rest_svms_equal_scikit_learns(rng):
    y = np.arange(600) % 3
    X, queries = rng.normal(size=(600, 4)) + y[:, None], rng.normal(size=(20, 4))
    expected = [SVC(C=2, gamma=0.3).fit(X, y == code).decision_function(queries) for code in range(3)]
    assert_allclose(KernelSVMs.one_vs_rest(X, y, 2, 0.3)(queries).T, expected, atol=5e-3)


def test_platt_recovers_each_columns_sigmoid_from_the_counted_cells(rng):
    values = rng.normal(size=(8000, 2))
    positive, counted = rng.random((8000, 2)) < expit([2, 0.5] * values + [-1, 1]), rng.random((8000, 2)) < 0.8
    platt = Platt.fit(values, positive & counted, counted)
    assert_allclose([platt.slope, platt.offset], [[2, 0.5], [-1, 1]], atol=0.1)


def test_platt_softens_its_targets():
    values = np.array([[1.0], [1], [1], [-1], [-1]])
    assert_allclose(Platt.fit(values, values > 0).probability(values)[[0, -1], 0], [4 / 5, 1 / 4], atol=1e-5)


def test_medoids_are_the_best_rows(rng):
    X = rng.normal(size=(18, 2)) + 6 * np.repeat([[0, 0], [1, 0], [0, 1]], 6, axis=0)
    best = min(combinations(range(18), 3), key=lambda rows: cdist(X, X[list(rows)]).min(axis=1).sum())
    assert tuple(k_medoids(X, 3, rng)) == best
    assert k_medoids(X[:2], 3, rng).tolist() == [0, 1]


def test_whitening_gives_the_mahalanobis_distance(rng):
    X = rng.normal(size=(50, 3)) @ rng.normal(size=(3, 3))
    expected = cdist(X, np.zeros((1, 3)), "mahalanobis", VI=np.linalg.inv(X.T @ X / 50))[:, 0]
    assert_allclose(np.linalg.norm(X @ whitening(X, 0), axis=1), expected)


def test_the_metrics_gradient_is_that_of_the_cross_entropy(rng):
    W, X, means, y = rng.normal(size=(3, 3)), rng.normal(size=(8, 3)), rng.normal(size=(4, 3)), np.arange(8) % 4

    def loss(flat):
        squares = cdist(X @ flat.reshape(3, 3), means @ flat.reshape(3, 3), "sqeuclidean")
        return -log_softmax(-squares / 2, axis=1)[np.arange(8), y].sum()

    assert_allclose(metric_gradient(W, X, y, means).ravel(), approx_fprime(W.ravel(), loss), atol=1e-4)


def test_a_table_of_neighbours_grows_to_what_one_search_gives(rng):
    rows, codes = rng.normal(size=(30, 3)), np.arange(30) % 3
    table = extend_neighbours(np.zeros((0, 5)), rows[:4], codes[:4])
    assert np.isinf(table).sum(axis=1).tolist() == [3, 2, 2, 3]
    expected = np.sort(np.where(codes[:, None] == codes, np.inf, cdist(rows, rows)), axis=1)[:, :5]
    assert_allclose(extend_neighbours(table, rows, codes), expected)


def test_class_minima():
    assert class_minima(np.array([[4, 2, 3, 5]]), np.array([1, 0, 1, 0])).tolist() == [[2, 3]]


def test_the_quantile_rule_rejects_a_twentieth_of_fresh_rows_even_from_few(rng):
    thresholds = [calibration.quantile_threshold(scores, 0.95) for scores in rng.random((500, 30))]
    assert 1 - np.mean(thresholds) == pytest.approx(0.05, abs=0.005)


def test_thresholds_by_f1_and_by_youdens_index():
    scores, known = np.arange(1.0, 9), np.array([1, 1, 1, 0, 1, 1, 1, 0], dtype=bool)
    assert calibration.best_threshold(scores, known) == 7.5
    assert calibration.best_threshold(scores, known, correct=scores < 4) == 3.5
    assert calibration.youden_threshold(scores, np.array([1, 1, 0, 1, 1, 0, 0, 0], dtype=bool)) == 5.5


def test_folds_test_each_row_once_and_never_fit_it(rng):
    y = np.array([0] * 12 + [1] * 2 + [2])
    splits = list(calibration.folds(y, rng))
    assert_array_equal(np.sort(np.concatenate([tested for _, tested in splits])), np.arange(14))
    assert all(not fitted[tested].any() and set(y[fitted]) == {0, 1, 2} for fitted, tested in splits)


def test_each_class_acts_as_unknown_once(rng):
    y = np.arange(60) % 6
    splits = list(calibration.cross_class_splits(y, rng))
    assert (sum(acts_unknown for _, _, acts_unknown in splits) == 1).all()
    assert not any(fitted[tested].any() or fitted[acts_unknown].any() for fitted, tested, acts_unknown in splits)


def test_the_temperature_is_recovered(rng):
    scores = rng.normal(size=(4000, 3))
    y = (rng.random((4000, 1)) > softmax(scores / 0.4, axis=1).cumsum(axis=1)).sum(axis=1)
    assert calibration.temperature(scores, y) == pytest.approx(0.4, rel=0.1)


def test_only_mixed_units_are_scaled_by_column(rng):
    def spread(X):
        scaled = Scaler.unit_size(X, "auto")(X)
        assert np.mean(np.sum(scaled**2, axis=1)) == pytest.approx(1)
        return scaled.std(axis=0).max() / scaled.std(axis=0).min()

    noise = rng.normal(size=(500, 100))
    assert spread(noise * np.linspace(1, 4, 100)) > 3
    assert spread(1.0 * (rng.random((500, 100)) < np.geomspace(0.02, 0.4, 100))) > 3
    assert spread(noise * np.geomspace(1, 1e4, 100)) == pytest.approx(1)
    assert spread(noise * np.append(np.ones(99), 30)) == pytest.approx(1)
    assert spread(noise[:, :3] * [1, 2, 3]) == pytest.approx(1)


def test_given_classes_a_table_is_scaled_by_its_spread_within_them():
    X, y = np.array([[0.0, -1], [0, 1], [10, -1], [10, 1]]), np.array([0, 0, 1, 1])
    spreads = Scaler.unit_size(X, "auto", y=y)(X).std(axis=0)
    assert_allclose(spreads**2, [20 / 21, 1 / 21])
    assert_allclose(Scaler.unit_size(X, "columns", y=y)(X).var(axis=0), 0.5)
