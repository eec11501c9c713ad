import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Lasso
from sklearn.metrics.pairwise import rbf_kernel

import osda
from osda.core.arrays import unit
from osda.recognizers.classical.asg.search import SampleSearch
from osda.recognizers.classical.srosr import lasso


def test_the_lasso_equals_scikit_learns():
    vectors = unit(np.random.default_rng(0).normal(size=(21, 40)) + 0.5)
    atoms, row = vectors[1:], vectors[0]
    expected = Lasso(0.01 / 40, fit_intercept=False, tol=1e-10).fit(atoms.T, row).coef_
    assert_allclose(lasso((atoms @ atoms.T)[None], (atoms @ row)[None], 0.01, 40)[0], expected, atol=1e-3)


def test_a_row_outside_every_classs_subspace_is_rejected():
    y = np.arange(180) % 3
    X = np.random.default_rng(0).normal(size=(180, 13)) * (np.arange(13) // 4 == y[:, None])
    method = osda.create("srosr", keep=0.95).fit(X[:150], y[:150])
    assert np.mean(method.predict(X[150:]) == y[150:]) >= 0.85
    assert method.predict(np.eye(13)[-1:]) == [-1]


def test_srosr_rebuilds_a_source_row_without_its_own_atom(blobs):
    method = osda.create("srosr").fit(blobs.X[:30], blobs.y[:30])
    rows = method.scaler_(blobs.X[:30])
    without_first = method._fitted_copy(rows[1:], blobs.y[1:30], None)
    assert_allclose(method._residuals(rows[:1], np.array([0])), without_first._residuals(rows[:1]))


@pytest.fixture
def search(blobs):
    X = blobs.X / 5
    return SampleSearch(X[blobs.y == 0], X.min(axis=0), X.max(axis=0), 1.0, 100)


def test_generated_samples_stay_in_the_box_and_beat_their_starts(search):
    rng = np.random.default_rng(0)
    made = search.generate(5, True, rng)
    objective = search.objective(made, True)
    found = np.array([search.improve(start, objective, rng) for start in search.rows[:10]])
    assert (objective(found) < objective(search.rows[:10])).all()
    assert ((search.low <= found) & (found <= search.high)).all()
    centre = search.rows.mean(axis=0)
    near, far = (np.linalg.norm(rows - centre, axis=1).mean() for rows in (search.generate(5, False, rng), made))
    assert near < far


def test_the_searchs_closed_form_equals_a_refit(search):
    made, candidate = search.rows[:3] + 0.4, search.rows[3:4] - 0.3
    rows, own = np.vstack([search.rows, made, candidate]), np.arange(84) < 80
    gram = rbf_kernel(rows, gamma=1) + 1
    refit = KernelRidge(kernel="precomputed").fit(gram, np.where(own, 1, -1), np.where(own, 1, 80 / 4))
    in_class = expit(2 * refit.predict(gram))
    crowding = max(search.radius - np.linalg.norm(made - candidate, axis=1).min(), 0)
    expected = in_class[own].mean() - in_class[~own].mean() + 0.01 * crowding
    assert_allclose(search.objective(made, False)(candidate), expected)


def test_asg_encloses_a_single_class(blobs):
    method = osda.create("asg", positives=3).fit(blobs.X[blobs.y == 0], [0] * 80)
    accepted = method.predict(blobs.X_fresh) == 0
    assert method.samples_.shape == (1, 33, 6)
    assert accepted[blobs.y_fresh == 0].mean() > 0.8 and accepted[blobs.y_fresh != 0].mean() < 0.1


def matches(method, X):
    return method._raw_scores(method.scaler_(X)).classes


def test_wisard_remembers_its_rows_in_any_order_and_never_forgets(blobs):
    method = osda.create("wisard").fit(blobs.X, blobs.y)
    assert (matches(method, blobs.X)[np.arange(240), blobs.y] == 1).all()
    before = matches(method, blobs.X_fresh)
    assert_array_equal(matches(osda.create("wisard").fit(blobs.X[::-1], blobs.y[::-1]), blobs.X_fresh), before)
    after = matches(method.partial_fit(blobs.X_fresh[:90], np.arange(90) % 10), blobs.X_fresh)
    assert (after[:, :3] >= before).all() and (after[np.arange(90), np.arange(90) % 10] == 1).all()


def test_wisard_scores_each_row_as_if_it_alone_were_left_out(blobs):
    X, y = blobs.X[:30], blobs.y[:30]
    method, rng = osda.create("wisard").fit(X, y), np.random.default_rng(0)
    rows, others = method.scaler_(X), ~np.eye(30, dtype=bool)
    expected = [method._fitted_copy(rows[rest], y[rest], rng)._raw_scores(rows[~rest]).classes[0] for rest in others]
    assert_allclose(method._held_out_scores(rows, y, rng)[0].classes, expected)


def test_thresholds_per_class_treat_a_wide_class_like_a_narrow_one():
    y = np.arange(1200) % 2
    X = np.random.default_rng(0).normal(size=(1200, 8)) * (1 + 2 * y[:, None]) + 8 * y[:, None]
    gaps = []
    for per_class in (False, True):
        rejected = osda.create("wisard", keep=0.8, per_class=per_class).fit(X[:300], y[:300]).predict(X[300:]) == -1
        gaps.append(abs(rejected[1::2].mean() - rejected[::2].mean()))
    assert gaps[1] < 0.12 < 0.25 < gaps[0]
