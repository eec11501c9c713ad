import numpy as np
import pytest
from numpy.testing import assert_allclose

import osda
from osda.testing import make_task
from osda_adapters.oslpp import gathering_projection, lead_of_rejected, surest_of_each_class


def test_the_projection_by_hand():
    # X'DX = diag(8, 32) and X'WX = diag(8, 0), so the eigenvalues are 8 / 1 and 32 / 33.
    X = np.array([[1.0, 2], [1, -2], [-1, 2], [-1, -2]])
    assert_allclose(abs(gathering_projection(X, np.array([0, 0, 1, 1]), None)), np.diag([1, 33**-0.5]), atol=1e-12)
    assert_allclose(abs(gathering_projection(X, np.array([0, 0, 1, 1]), 1)), [[1], [0]], atol=1e-12)


def test_the_projection_solves_the_papers_problem_for_classes_of_any_size():
    X, y = np.random.default_rng(0).normal(size=(12, 4)), np.repeat([0, 1, 3], [2, 3, 7])
    W = (y[:, None] == y).astype(float)
    D, P = np.diag(W.sum(axis=1)), gathering_projection(X, y, None)
    assert_allclose(P.T @ (X.T @ (D - W) @ X + np.eye(4)) @ P, np.eye(4), atol=1e-9)
    gains = P.T @ X.T @ D @ X @ P
    assert_allclose(gains, np.diag(np.sort(np.diag(gains))[::-1]), atol=1e-9)


def test_selection_is_by_class():
    classes, sureness = np.array([0, 0, 0, 0, 2]), np.array([0.6, 0.9, 0.8, 0.7, 0.1])
    assert surest_of_each_class(classes, sureness, 0.5).tolist() == [False, True, True, False, True]
    assert surest_of_each_class(classes, sureness, 10 / 9).all()


def test_the_score_by_hand():
    selected, rejected = np.array([[0.0], [-5]]), np.array([[4.0]])
    assert_allclose(lead_of_rejected(np.array([[1.0], [3]]), selected, rejected), [1 - 9, 9 - 1])


def test_rejection_spreads_from_a_few_rows_to_their_classes_and_to_later_rows():
    task = make_task(shift=1.0, per_class=60)
    method = osda.OSLPP(rejected_share=0.2).fit(task.X[:240], task.y[:240], X_target=task.X_target[::2])
    assert method.unknown_share_ == pytest.approx(1 / 3, abs=0.03)
    assert osda.evaluate(task.y_true[1::2], method.predict(task.X_target[1::2]), method.classes_).hos > 0.95


def test_the_first_share_is_rejected_even_from_a_closed_target(task):
    method = osda.OSLPP(rejected_share=0.1).fit(task.X[:120], task.y[:120], X_target=task.X_target[:120])
    assert 0.1 <= method.unknown_share_ < 0.25


def test_a_target_of_one_row_is_refused(task):
    with pytest.raises(osda.InputError, match="at least 2 target rows"):
        osda.OSLPP().fit(task.X, task.y, X_target=task.X_target[:1])
