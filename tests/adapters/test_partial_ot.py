import numpy as np
import pytest
from numpy.testing import assert_allclose

import osda
from osda.data.protocols import Blobs
from osda.testing import make_task
from osda_adapters.partial_ot import unmoved_cut


@pytest.fixture(scope="module")
def wide():
    task = make_task(n_features=80, shift=0.6)
    known = ~np.isin(task.y, task.source_unknown)
    return task.X[known], task.y[known], task.X_target, task.y_true


def test_a_rows_scores_are_its_row_of_the_transport_plan(wide):
    from ot.unbalanced import sinkhorn_unbalanced

    X, y, X_target, _ = wide
    X_target = X_target[20:]
    method = osda.PartialOT().fit(X, y, X_target=X_target)
    costs = 1 - method._directions(X_target) @ method.prototypes_.T
    plan = sinkhorn_unbalanced(np.full(160, 1 / 160), np.full(4, 1 / 4), costs, 0.03, (0.1, 0.03 * 160 / 180))
    scores, mass = method._score(X_target), plan.sum(axis=1)
    assert_allclose(scores.known, plan / mass[:, None], atol=1e-4)
    assert np.ptp(np.log(mass) + scores.unknown / (0.1 + 0.03)) < 1e-4


def test_the_transport_shares_out_rows_that_one_prototype_would_take():
    rng = np.random.default_rng(0)
    centres, y = 2 * np.repeat(np.eye(4), 16, axis=1), np.repeat(np.arange(4), 50)
    moved = centres.copy()
    moved[1] = 0.63 * centres[0] + 0.37 * centres[1]  # once centred, just nearer to the other prototype
    X, X_target = rng.normal(centres[y], 0.02), rng.normal(moved[y], 0.02)

    def recall(**settings):
        method = osda.PartialOT(rounds=0, **settings).fit(X, y, X_target=X_target)
        return np.mean(method.decide(X_target).nearest_class[y == 1] == 1)

    assert recall() > 0.95 and recall(class_penalty=1e-6) < 0.7


def test_it_finds_the_unknowns_and_their_share(wide):
    X, y, X_target, truth = wide
    method = osda.PartialOT().fit(X, y, X_target=X_target)
    assert osda.evaluate(truth, method.predict(X_target), method.classes_).hos > 0.97
    assert method.unknown_share_ == pytest.approx(1 / 3, abs=0.02)


@pytest.mark.parametrize("rows", [slice(120), slice(30), slice(1)], ids=["closed", "one class", "one row"])
def test_a_target_with_no_unknowns_is_not_cut_in_two(wide, rows):
    X, y, X_target, truth = wide
    assert osda.PartialOT().fit(X, y, X_target=X_target[rows]).score(X_target[rows], truth[rows]) > 0.95


def test_noise_is_rejected(wide):
    noise = np.random.default_rng(0).normal(size=(200, 80))
    assert osda.PartialOT().fit(*wide[:2], X_target=noise).unknown_share_ > 0.8


def test_the_cut_lies_between_two_groups_and_above_one():
    source = 0.9
    assert unmoved_cut(np.repeat([0.2, 0.3, 0.8, 0.9], 10), source) == pytest.approx(0.55)
    assert unmoved_cut(np.repeat([0.1, 0.2, 0.3, 0.35], 10), source) == pytest.approx(0.15 + 4 * 0.05)


def test_blobs_in_the_plane():
    source, target = Blobs().draw(0).values()
    known = source.labels < 3
    method = osda.PartialOT().fit(source.items[known], source.labels[known], X_target=target.items)
    assert osda.evaluate(target.labels, method.predict(target.items), range(3)).hos > 0.97


def test_a_new_class_close_to_the_known_ones_is_found_in_few_columns():
    rng, centres = np.random.default_rng(0), 5 * np.eye(8)
    y, truth = np.repeat(np.arange(3), 100), np.repeat(np.arange(5), 60)
    X, X_target = rng.normal(centres[y]), rng.normal(centres[truth])
    method = osda.PartialOT().fit(X, y, X_target=X_target)
    assert osda.evaluate(truth, method.predict(X_target), range(3)).hos > 0.75
