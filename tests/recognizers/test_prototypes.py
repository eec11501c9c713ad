import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import osda
from osda.core.errors import InputError
from osda.recognizers.classical.prototypes.rfse import min_max


def test_streamed_means_equal_batch_means_and_the_metric_and_radius_stay(blobs):
    method = osda.create("nno", keep=None).fit(blobs.X[:60], blobs.y[:60])
    metric, radius = method.metric_.copy(), method.threshold_
    for rows in np.array_split(np.arange(60, 240), 7):
        method.partial_fit(blobs.X[rows], blobs.y[rows])
    assert_allclose(method.means_.means, [method.scaler_(blobs.X[blobs.y == code]).mean(axis=0) for code in range(3)])
    assert_array_equal(method.metric_, metric)
    assert method.threshold_ == radius


def test_a_learned_metric_looks_past_a_noisy_direction():
    rng, y = np.random.default_rng(0), np.arange(600) % 2
    X = 3 * rng.normal(size=(600, 1)) + 0.2 * rng.normal(size=(600, 2)) + y[:, None] * [2, 0]
    plain, learned = (osda.create("nno", metric_steps=steps).fit(X, y).decide(X).nearest_class for steps in (0, 30))
    assert np.mean(plain == y) < 0.75 and np.mean(learned == y) > 0.95


def test_a_metric_learned_in_the_span_of_few_rows_is_the_same():
    X, y = np.random.default_rng(0).normal(size=(6, 20)), np.arange(6) % 2
    few, repeated = (osda.create("nno").fit(np.tile(X, (n, 1)), np.tile(y, n)).metric_ for n in (1, 2))
    assert_allclose(few, repeated, atol=1e-9)


def test_a_metric_too_large_to_learn_is_refused_or_left_out():
    X, y = np.random.default_rng(0).normal(size=(6, 5000)), [0, 1] * 3
    assert osda.create("nno").fit(X, y).metric_ is None
    with pytest.raises(InputError, match="at most 4,096 features"):
        osda.create("online-nno").fit(X, y)


def test_online_nno_predicts_a_class_from_its_first_row_in_fixed_memory(blobs):
    method = osda.create("online-nno").fit(blobs.X, blobs.y)
    method.partial_fit(np.tile(blobs.X_fresh, (2, 1)), np.tile(blobs.y_fresh, 2))
    size, metric, newcomer = len(pickle.dumps(method)), method.metric_, np.full((1, 6), -8)
    assert len(pickle.dumps(method.partial_fit(blobs.X_fresh, blobs.y_fresh))) < size + 100
    assert not np.allclose(method.metric_, metric)
    assert method.predict(newcomer) == [-1]
    assert method.partial_fit(newcomer, [3]).predict(newcomer + 0.1) == [3]


def test_the_hoeffding_threshold_tightens_with_the_stream_and_restarts_at_a_new_class(blobs):
    method = osda.create("online-nno", keep=None).fit(blobs.X, blobs.y)
    early, late = method.threshold_, method.partial_fit(blobs.X_fresh, blobs.y_fresh).threshold_
    assert late < early < method.partial_fit(np.full((1, 6), -8), [3]).threshold_


@pytest.mark.parametrize("keep", [None, 0.95])
def test_ncc_accepts_its_rows_and_rejects_the_gap_between_two_modes(keep):
    centres, modes = np.array([[0, 0], [20, 0], [10, 30]]), np.arange(90) % 3
    X, y = centres[modes] + 0.3 * np.random.default_rng(0).normal(size=(90, 2)), modes // 2
    method = osda.create("ncc", keep=keep, scaling="overall").fit(X[:60], y[:60]).partial_fit(X[60:], y[60:])
    assert_array_equal(method.predict(X), y)
    assert np.sum(method.ball_classes_ == 0) == 2
    assert method.predict([[10, 0]]) == [-1]


def test_votes_sum_to_one_even_for_an_empty_row(task):
    method = osda.create("rfse").fit(task.X, task.y)
    votes = method._raw_scores(method.scaler_(np.vstack([task.X_target, np.zeros(16)]))).classes
    assert_allclose(votes.sum(axis=1), 1)
    assert_allclose(votes[-1], 0.25)


@pytest.mark.parametrize("settings", [{}, {"keep": None}, {"similarity": "minmax"}])
def test_subsets_of_all_features_reject_nothing(task, settings):
    assert "unknown" not in osda.create("rfse", subset_size=16, **settings).fit(task.X, task.y).predict(task.X_target)
    assert "unknown" in osda.create("rfse", **settings).fit(task.X, task.y).predict(task.X_target)


def test_min_max_similarity():
    assert_allclose(min_max(np.array([[1.0, 4, 0]]), np.array([[2.0, 3, 1], [1, 4, 0]])), [[4 / 7, 1]])
