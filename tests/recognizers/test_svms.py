from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import null_space
from sklearn.metrics import f1_score
from sklearn.svm import SVC, OneClassSVM

import osda
from osda.core.errors import InputError
from osda.recognizers.classical.svms.cbssvm import similarities
from osda.recognizers.classical.svms.one_vs_set import least_risk_slab
from osda.recognizers.classical.svms.specialized_svm import solve_pulled_svm
from osda.recognizers.parts.one_vs_rest import gram_matrix


def test_a_slab_ends_on_both_sides_and_not_along_its_planes(blobs):
    method = osda.create("one-vs-set").fit(blobs.X, blobs.y)
    normal, centre = method.planes_.weights[:, 0], method.scaler_(blobs.X[blobs.y == 0]).mean(axis=0)
    along = 100 * null_space(normal[None]).T
    scores = method._raw_scores(centre + np.vstack([0 * normal, 100 * normal, -100 * normal, along])).classes[:, 0]
    assert scores[0] > 0 > max(scores[1], scores[2])
    assert_allclose(scores[3:], scores[0])


def test_the_slab_has_the_least_risk():
    values = np.array([0.9, 1, 2, 3, 4, 5, 6, 6.2, 0.93, 0.95, 0.97, 6.1, 6.15, -3])
    positive = np.arange(len(values)) < 8

    def risk(ends):
        return 5.3 / (ends[1] - ends[0]) + 2 / f1_score(positive, (ends[0] <= values) & (values <= ends[1]))

    assert least_risk_slab(values, positive) == min(combinations(values[positive], 2), key=risk) == (1, 6)


def test_the_hyperplanes_objective_never_rises(blobs):
    objectives = osda.create("best-fitting-hyperplanes").fit(blobs.X, blobs.y).objectives_
    assert len(objectives) == 6 and (np.diff(objectives) <= 1e-9).all() and objectives[-1] < objectives[0]


def test_a_best_fitting_hyperplane_holds_a_class_between_two_others():
    y = np.arange(150) % 3
    X = np.random.default_rng(0).normal(size=(150, 2)) * [0.3, 3] + y[:, None] * [4, 0]
    method = osda.create("best-fitting-hyperplanes").fit(X, y)
    assert method.predict([[4, 0], [-8, 0], [16, 0]]).tolist() == [1, -1, -1]


def test_inclusion_rises_with_the_decision_value_and_ends_at_that_of_the_bias(blobs):
    method = osda.create("pisvm").fit(blobs.X, blobs.y)
    inclusion = 1 - method.inclusion_.probability(np.linspace(-3, 3, 200)[:, None])
    assert (np.diff(inclusion, axis=0) >= 0).all() and inclusion[0].max() < 0.01 < 0.99 < inclusion[-1].min()
    at_bias = method.inclusion_.log_survival(method.svms_.bias).max()
    assert_allclose(method.unknown_score(blobs.far), np.log1p(-at_bias))
    assert method.bounded_ and (method.predict(blobs.far) == -1).all()


@pytest.mark.parametrize("name", ["pisvm", "wsvm"])
def test_a_least_probability_replaces_the_default_share(name, blobs):
    def threshold(**settings):
        return osda.create(name, folds=1, **settings).fit(blobs.X, blobs.y).threshold_

    assert threshold(min_probability=np.exp(-3)) == pytest.approx(np.log(4))
    assert threshold(keep=None) == pytest.approx(np.log(1 + np.log(10)))
    assert threshold(min_probability=0.5, keep=0.7) == threshold(keep=0.7)


def test_pisvm_says_when_it_is_not_bounded(ring):
    method = osda.create("pisvm", gamma=0.2).fit(ring.X, ring.y)
    assert not method.bounded_ and (method.predict(ring.far) == 1).all()
    assert (osda.create("wsvm", gamma=0.2).fit(ring.X, ring.y).predict(ring.far) == -1).all()


def test_with_no_pull_the_specialized_solver_is_a_stock_svm(ring):
    gram = gram_matrix(ring.X, 0.2)
    weights, bias = solve_pulled_svm(gram, ring.y == 1, 1.0, 0.0)
    assert_allclose(gram @ weights + bias, SVC(gamma=0.2).fit(ring.X, ring.y).decision_function(ring.X), atol=5e-3)


def test_a_pull_lowers_the_bias_below_zero(ring):
    solutions = [solve_pulled_svm(gram_matrix(ring.X, 0.2), ring.y == 1, 1.0, pull) for pull in (0, 0.05, 0.3)]
    assert_allclose([weights.sum() for weights, _ in solutions], [0, 3, 18], atol=1e-9)
    plain, pulled, strongly_pulled = (bias for _, bias in solutions)
    assert plain > max(pulled, 0) and strongly_pulled < min(pulled, 0)


def test_a_class_that_cannot_be_bounded_is_named():
    with pytest.raises(InputError, match=r"cannot bound the class 'big'.*Raise C"):
        osda.create("specialized-svm", C=0.001).fit(np.arange(62)[:, None], ["big"] * 60 + ["small"] * 2)


def test_no_common_threshold_beats_a_classs_own(blobs):
    method, X = osda.create("possvm").fit(blobs.X, blobs.y), blobs.X + np.random.default_rng(1).normal(size=(240, 6))
    method._tune(X / 5, blobs.y, np.random.default_rng(0))
    values, codes = method._validation(X / 5, blobs.y, np.random.default_rng(0))
    assert np.isnan(values).any(axis=0).all(), "each class is held out once"
    for code, column in enumerate(method.platt_.probability(values).T):
        own, others = column[(codes == code) & ~np.isnan(column)], column[(codes != code) & ~np.isnan(column)]
        cuts = np.append(method.class_thresholds_[code], np.linspace(0, 1, 500))[:, None]
        indices = (own >= cuts).mean(axis=1) + (others < cuts).mean(axis=1)
        assert indices[0] == pytest.approx(indices.max())


def test_the_five_similarities():
    expected = [0.6, 1 - 0.6, 1 - np.log(1.4 * 1.8), 0.6, 0.6 / 1.4]
    assert_allclose(similarities(np.array([[0.6, 0.8]]), np.array([[1.0, 0]])), [expected])


@pytest.mark.parametrize(("views", "width"), [(None, 5), ([6, 10], 10)])
def test_cbssvm_sees_five_similarities_a_view_and_only_directions(task, views, width):
    method = osda.create("cbssvm", views=views).fit(task.X, task.y)
    assert [svm.support.shape[1] for svm in method.svms_] == [width] * 4
    assert_allclose(method.predict_proba(50 * task.X_target), method.predict_proba(task.X_target), atol=1e-9)


def test_views_must_cover_the_columns(task):
    with pytest.raises(InputError, match="add up to 7, and must cover 16"):
        osda.create("cbssvm", views=[3, 4]).fit(task.X, task.y)


def test_a_one_class_svm_leaves_out_nu_of_its_class_and_ignores_new_classes(blobs):
    method = osda.create("one-class-svm", nu=0.2, keep=None).fit(blobs.X, blobs.y)
    assert np.mean(method.predict(blobs.X) == -1) == pytest.approx(0.2, abs=0.04)
    rows = method.scaler_(blobs.X)
    before, reference = method._raw_scores(rows).classes, OneClassSVM(nu=0.2, gamma=1).fit(rows[blobs.y == 0])
    assert_allclose(before[:, 0], reference.decision_function(rows) / reference.offset_, atol=1e-3)
    assert_array_equal(method.partial_fit(blobs.X[:20] + 1, [3] * 20)._raw_scores(rows).classes[:, :3], before)
