"""The rules, on logits that are given as the rows."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, softmax
from sklearn.ensemble import IsolationForest
from sklearn.neighbors import LocalOutlierFactor

import osda
from osda.recognizers.neural.scores.detectors import IsolationTrees, OutlierFactor
from osda.recognizers.neural.scores.openmax import revise
from osda.recognizers.neural.scores.outlier_ensemble import median_rank


def draw_logits(n_classes=4, per_class=100, seed=0, lead=10):
    y = np.repeat(np.arange(n_classes), per_class)
    return lead * np.eye(n_classes)[y] + np.random.default_rng(seed).normal(size=(len(y), n_classes)), y


def on_logits(name, n_classes=4, **settings):
    return osda.create(name, classifier="logits", **settings).fit(*draw_logits(n_classes))


def test_softmax_ignores_a_constant_and_is_at_least_one_in_k_sure():
    method, rows = on_logits("softmax"), draw_logits(lead=1)[0]
    scores = method.unknown_score(rows)
    assert scores.min() >= 0 and scores.max() <= 3 / 4
    assert_allclose(method.unknown_score(rows + 7), scores)
    assert_allclose(method.unknown_score([[0, 0, 0, 0], [np.log(7), 0, 0, 0]]), [0.75, 0.3])


def test_breaking_ties_knows_nothing_at_a_tie_and_ranks_two_classes_as_softmax():
    assert_allclose(on_logits("breaking-ties").unknown_score([[5, 5, 0, 0], np.log([5, 3, 1, 1])]), [1, 0.8])
    rows = draw_logits(2, lead=1)[0]
    ties, plain = (on_logits(name, 2).unknown_score(rows) for name in ("breaking-ties", "softmax"))
    assert_array_equal(np.argsort(ties), np.argsort(plain))


def test_openmax_revises_a_worked_case():
    revised = revise(np.array([[4.0, 1, -2]]), np.array([[0.9, 0.5, 1]]), alpha=2)
    assert_allclose(softmax(revised[0]), [0.0294, 0.0417, 0.0027, 0.9262], atol=5e-5)


def test_negative_logits_defeat_openmax_unless_extremeness_itself_rejects():
    row = [[-1, -2, -9]]
    plain = on_logits("openmax", 3)
    assert expit(plain.unknown_score(row)) == pytest.approx(0.003, abs=5e-4)
    assert on_logits("openmax", 3, keep=None).predict(row) != -1
    assert on_logits("openmax", 3, keep=None, most_extreme=0.99).predict(row) == -1


def test_openmax_by_the_papers_rule_rejects_where_unknown_wins_or_the_winner_is_weak():
    rows = [[10, 0, 0, 0], [40, 0, 0, 0]]
    assert on_logits("openmax", keep=None).predict(rows).tolist() == [0, -1]
    assert on_logits("openmax", keep=None, least_probability=0.99999).predict(rows).tolist() == [-1, -1]


@pytest.mark.parametrize("distance", ["cosine", "eucos"])
def test_openmax_by_angle_accepts_a_longer_vector(distance):
    assert on_logits("openmax", keep=None, distance=distance).predict([[14, 0, 0, 0], [6, 5, 5, 0]]).tolist() == [0, -1]


def test_openmax_learns_only_from_rows_that_are_named_rightly():
    logits, y = draw_logits()
    with_error = osda.OpenMax(classifier="logits").fit(np.vstack([logits, [0, 500, 0, 0]]), np.append(y, 0))
    assert_allclose(with_error.means_, on_logits("openmax").means_)


def test_openmax_warns_of_a_class_that_is_never_named_rightly():
    logits, y = draw_logits()
    with pytest.warns(osda.OsdaWarning, match="no source row of '3' rightly"):
        osda.OpenMax(classifier="logits").fit(logits - [0, 0, 0, 30], y)


@pytest.mark.parametrize("alpha", [2, 10])
def test_openmax_agrees_with_pytorch_ood(alpha):
    detector, torch = pytest.importorskip("pytorch_ood.detector"), pytest.importorskip("torch")
    (logits, y), rows = draw_logits(), draw_logits(seed=1, lead=7)[0]
    theirs = detector.OpenMax(None, tailsize=25, alpha=alpha).fit_logits(torch.tensor(logits), torch.tensor(y))
    expected = theirs.predict_logits(torch.tensor(rows)).numpy()
    assert expected.min() < 0.1 and expected.max() > 0.9
    ours = on_logits("openmax", tail_size=25, alpha=alpha, shift=10_000)
    assert_allclose(expit(ours.unknown_score(rows)), expected, atol=1e-3)


@pytest.mark.parametrize("keep", [0.95, None])
def test_medoid_openmax_is_bounded_and_its_medoids_are_rows(keep):
    method, logits = on_logits("medoid-openmax", keep=keep), draw_logits()[0]
    assert len(method.medoids_) == 12 and all((logits == medoid).all(axis=1).any() for medoid in method.medoids_)
    assert (method.predict(1e4 * np.random.default_rng(0).normal(size=(200, 4))) == -1).all()
    assert np.mean(method.predict(draw_logits(seed=1)[0]) == -1) < 0.15


def test_one_dissenting_detector_never_flips_the_vote():
    held_out = np.tile(np.arange(100.0)[:, None], 3)
    for place in range(3):
        rows = np.roll([[1e9, 49.5, 10], [-1e9, 97.5, 200]], place, axis=1)
        assert median_rank(rows, held_out).tolist() == [0.5, 0.98]


def test_the_detectors_agree_with_scikit_learn():
    X, rows = draw_logits()[0], draw_logits(seed=1, lead=5)[0]
    expected = -LocalOutlierFactor(20, novelty=True).fit(X).score_samples(rows)
    assert_allclose(OutlierFactor.fit(X, 20, np.random.default_rng(0))(rows), expected, rtol=1e-6)
    forest = IsolationForest(n_estimators=10, random_state=3).fit(X)
    usual_depth = 2 * (np.log(255) + np.euler_gamma - 255 / 256)
    assert_allclose(2 ** (IsolationTrees.fit(X, 10, 3)(rows) / usual_depth), -forest.score_samples(rows))


@pytest.mark.parametrize("name", ["softmax", "breaking-ties", "openmax", "medoid-openmax", "outlier-ensemble"])
def test_about_one_in_twenty_fresh_known_rows_is_rejected(name):
    method = osda.create(name, classifier="logits", keep=0.95).fit(*draw_logits(per_class=600))
    assert 0.02 < np.mean(method.predict(draw_logits(per_class=300, seed=1)[0]) == -1) < 0.08


def test_a_method_with_no_rule_of_its_own_needs_a_share_or_a_threshold():
    with pytest.raises(osda.InputError, match="Set keep or threshold"):
        on_logits("softmax", keep=None)
    assert on_logits("softmax", keep=None, threshold=0.3).threshold_ == 0.3
