import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist
from scipy.stats import weibull_min

import osda
from osda.recognizers.classical.neighbours.gpd import shape_and_radius


def test_the_ratio_is_to_the_nearest_row_of_another_class():
    method = osda.create("osnn", keep=None).fit([[0], [1], [10], [12]], ["a", "a", "b", "b"])
    decisions = method.decide([[2], [5.25], [13]])
    assert_allclose(decisions.unknown_score, [1 / 8, 4.25 / 4.75, 1 / 12])
    assert decisions.label.tolist() == ["a", "unknown", "b"]


def test_a_row_that_two_classes_share_is_unknown():
    assert osda.create("osnn").fit([[0], [1], [1], [5]], [0, 0, 1, 1]).predict([[1]]) == [-1]


@pytest.mark.parametrize("top", [1, 4])
def test_evm_equals_scipys_fits_to_half_distances(blobs, top):
    X, y, queries = blobs.X[:15], blobs.y[:15], blobs.X_fresh[:20]
    method = osda.create("evm", margin=0.5, tail_size=8, cover=None, top=top, scaling="overall").fit(X, y)
    margins = np.sort(np.where(y[:, None] == y, np.inf, cdist(X, X)), axis=1)[:, :8] / 2
    inclusion = weibull_min.sf(cdist(queries, X), *np.transpose([weibull_min.fit(tail, floc=0) for tail in margins]))
    expected = np.max([np.sort(inclusion[:, y == code])[:, -top:].mean(axis=1) for code in range(3)], axis=0)
    assert_allclose(np.exp(-np.expm1(method.unknown_score(queries))), expected, atol=2e-3)


def test_a_reduced_evm_still_includes_every_source_row(blobs):
    method = osda.create("evm").fit(blobs.X, blobs.y)
    doubts = -method._raw_scores(method.scaler_(blobs.X)).classes[np.arange(240), blobs.y]
    assert len(method.rows_) < 80 and np.exp(-np.expm1(doubts)).min() >= 0.5


def test_a_new_class_narrows_the_rows_that_included_it(ring):
    method = osda.create("evm", tail_size=10, scaling="overall").fit(ring.X + ring.y[:, None] * [40, 0], ring.y)
    newcomers = ring.X[ring.y == 0] + [6, 0]
    assert (method.predict(newcomers) == 0).all()
    assert (method.partial_fit(newcomers, [2] * 60).predict(newcomers) == 2).all()


def test_hills_estimate_and_the_radius():
    shape = np.log(1 / 8 * 2 / 8) / 2
    assert_allclose(shape_and_radius(np.array([[1.0, 2, 8]]))[:, 0], [shape, np.log(8 * 2**shape)])


@pytest.mark.parametrize("name", ["gpd", "gev"])
def test_about_alpha_of_fresh_rows_is_rejected_whatever_the_labels_and_copies(name, blobs):
    method = osda.create(name, alpha=0.1, scaling="columns").fit(blobs.X_fresh, blobs.y_fresh)
    assert np.mean(method.predict(blobs.X) == -1) == pytest.approx(0.1, abs=0.05)
    shuffled = osda.create(name, alpha=0.1, scaling="columns").fit(blobs.X_fresh, np.sort(blobs.y_fresh))
    assert_allclose(shuffled.unknown_score(blobs.X), method.unknown_score(blobs.X))
    assert np.mean(method.partial_fit(blobs.X_fresh, blobs.y_fresh).predict(blobs.X) == -1) < 0.15


@pytest.mark.parametrize("name", ["gpd", "gev"])
def test_streaming_equals_one_fit(name, blobs):
    whole = osda.create(name, scaling="overall").fit(blobs.X, blobs.y)
    streamed = osda.create(name, scaling="overall")
    for rows in np.split(np.arange(240), [10, 11, 100]):
        streamed.partial_fit(blobs.X[rows], blobs.y[rows])
    assert (streamed.predict(blobs.X_fresh) == whole.predict(blobs.X_fresh)).all()


def test_the_gev_score_rises_with_the_nearest_distance(blobs):
    scores = osda.create("gev", scaling="overall").fit(blobs.X, blobs.y).unknown_score(blobs.X_fresh)
    assert (np.diff(scores[cdist(blobs.X_fresh, blobs.X).min(axis=1).argsort()]) > 0).all()
