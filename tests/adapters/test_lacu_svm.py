import warnings
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import load_digits

import osda
from osda.data.protocols import Blobs
from osda_adapters import lacu_svm
from osda_adapters.lacu_primal import Primal


def exact(primal, terms, code):
    """One class's convex problem, as written, by an interior-point solver."""
    import cvxpy as cp

    w, b, y = cp.Variable(primal.labelled.shape[1]), cp.Variable(), primal.signs[:, code]
    f, g = primal.labelled @ w + b, primal.unlabelled @ w + b
    objective = (
        cp.sum_squares(w) / 2
        + primal.C * cp.sum(cp.pos(1 - cp.multiply(y, f)))
        + terms.C_margin * cp.sum(cp.pos(f[y < 0] + terms.tau[code]))
        + terms.C_unlabelled * (cp.sum(cp.pos(1 - g) + cp.pos(1 + g)) + terms.tangent[:, code] @ g)
    )
    balance = [cp.mean(g) <= terms.highest[code], cp.mean(g) >= max(terms.lowest[code], -100)]
    cp.Problem(cp.Minimize(objective), balance).solve(cp.CLARABEL)
    return np.append(w.value, b.value)


@pytest.mark.parametrize(("seed", "eta"), [(0, None), (1, 1.3), (2, None)])
def test_a_round_agrees_with_the_exact_solution(seed, eta):
    rng = np.random.default_rng(seed)
    centres, y = rng.normal(size=(4, 5)), np.arange(45) % 3
    labelled, unlabelled = rng.normal(centres[y], 0.7), rng.normal(centres[np.arange(80) % 4], 0.7)
    centre, signs = unlabelled.mean(axis=0), np.where(y[:, None] == np.arange(3), 1.0, -1.0)
    rows = labelled - centre, signs, unlabelled - centre
    primal = Primal(*rows, C=1.0)
    start, _ = primal.solve()
    terms = osda.LACUSVM(C=1.0, eta=eta)._round(primal, start)
    wanted = np.column_stack([exact(primal, terms, code) for code in range(3)])
    assert np.abs(start - wanted).max() > 0.2
    assert_allclose(primal.solve(terms, start)[0], wanted, atol=0.07)
    sharper, converged = Primal(*rows, C=1.0, rounding=5e-3, tolerance=1e-6).solve(terms, start)
    assert converged
    assert_allclose(sharper, wanted, atol=0.02)


@pytest.fixture(scope="module")
def digits():
    X, y = load_digits(return_X_y=True)
    known = np.flatnonzero(y[:600] < 6)
    return X[known], y[known], X[600:900]


def test_every_round_on_digits_ends_within_the_tolerance_of_its_least_value(digits, monkeypatch):
    gaps, solve = [], Primal.solve

    def checked(primal, terms=None, start=None):
        solution, converged = solve(primal, terms, start)
        closer, _ = solve(replace(primal, tolerance=1e-7), terms, solution)
        gaps.append(primal.objective(solution, terms)[0] / primal.objective(closer, terms)[0] - 1)
        return solution, converged

    monkeypatch.setattr(Primal, "solve", checked)
    with warnings.catch_warnings(action="error", category=osda.OsdaWarning):
        osda.LACUSVM(landmarks=200, rounds=3).fit(*digits)
    assert len(gaps) == 4 and max(gaps) < Primal.tolerance


@pytest.mark.parametrize(("unlabelled", "reach"), [([0.1, 0.4, 9.0], 0.16), ([0.0, 0.5], 0.25), ([9.0], 1.0)])
def test_the_kernel_reaches_from_the_unlabelled_rows_to_the_labelled(unlabelled, reach):
    assert lacu_svm.squared_reach(np.c_[unlabelled], np.c_[[0.0, 0.5, 2.0]]) == pytest.approx(reach)


def test_it_says_when_it_has_not_converged(digits, monkeypatch):
    monkeypatch.setattr(lacu_svm, "Primal", partial(Primal, iterations=3))
    with pytest.warns(osda.OsdaWarning, match="did not converge within 3 iterations"):
        osda.LACUSVM(landmarks=200, rounds=1).fit(*digits)


def test_the_tangent_makes_the_ramps_of_the_paper():
    """Beyond the flat middle, an unlabelled row is pushed outwards until its value is 1 or -1."""
    f = np.array([-2, -0.6, 0, 0.6, 2.0])
    slopes = []
    for value in f:
        primal = Primal(np.zeros((1, 1)), np.ones((1, 1)), np.array([[value]]), C=1.0)
        solution = np.array([[1.0], [0.0]])
        terms = osda.LACUSVM(C=1.0, unlabelled_weight=1.0)._round(primal, solution)
        slopes.append((primal.objective(solution, terms)[1] - primal.objective(solution, None)[1])[-1, 0])
    assert slopes == [0, 1, 0, -1, 0]


def test_the_unlabelled_term_moves_a_boundary_out_of_a_new_class():
    rng = np.random.default_rng(0)
    centres = np.array([[0, 6], [6, 0], [-6, 0], [0, -4.0], [0, 2.0]])
    y, truth = np.repeat([0, 1, 2, 3], 15), np.repeat([0, 1, 2, 3, 4], [40, 40, 40, 40, 80])
    X, X_target = rng.normal(centres[y], 0.5), rng.normal(centres[truth], 0.5)

    def result(weight):
        method = osda.LACUSVM(gamma=0.1, unlabelled_weight=weight).fit(X, y, X_target=X_target)
        return osda.evaluate(truth, method.predict(X_target), range(4))

    with_term, without = result(0.3), result(0.0)
    assert with_term.os_star == 1 and with_term.unk > without.unk + 0.1


def test_the_margin_constraint_rejects_more_unknowns_with_a_linear_kernel(task):
    def unk(**settings):
        method = osda.LACUSVM(kernel="linear", unlabelled_weight=0.0, **settings)
        return method.fit(task.X, task.y, X_target=task.X_target).unknown_score(task.X_target)[-60:].mean()

    assert unk(margin=1.0) > unk(margin=1.0, margin_weight=0.0) + 0.05


@pytest.mark.parametrize("landmarks", [1500, 60])
def test_blobs_in_the_plane(landmarks):
    source, target = Blobs(rows_per_class=40).draw(0).values()
    known = source.labels < 3
    method = osda.LACUSVM(landmarks=landmarks).fit(source.items[known], source.labels[known], X_target=target.items)
    assert osda.evaluate(target.labels, method.predict(target.items), range(3)).hos > 0.95
    assert len(method.landmarks_) <= min(landmarks + 3, 320)
