"""The default method's parts, on cases worked by hand."""

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from osda.contract.training_data import TrainingData
from osda.core.arrays import unit
from osda_adapters.graph_anchors import GraphAnchors
from osda_adapters.graph_anchors.anchors import rank_in_class, transported, votes
from osda_adapters.graph_anchors.answers import best_cut, read_weights, write_weights
from osda_adapters.graph_anchors.clusters import centres_by_label
from osda_adapters.graph_anchors.comparison import crowding
from osda_adapters.graph_anchors.graph import Graph
from osda_adapters.graph_anchors.groups import largest_first, spread_names
from osda_adapters.graph_anchors.regression import Regression
from osda_adapters.graph_anchors.sample import Sample
from osda_adapters.graph_anchors.spaces import unexplained_shift


def test_rank_in_class():
    assert rank_in_class(np.array([0.3, 0.9, 0.1, 0.2]), np.array([0, 1, 0, 1])).tolist() == [1, 1, 0, 0]


def test_each_class_has_the_same_votes_however_many_rows_it_has():
    weights = np.array([[1, 1, 0, 0], [1, 0, 0, 0], [0, 0, 1, 0]], np.float32)
    assert_allclose(votes(weights, np.array([0, 0, 1])), [[1.5, 0], [0.5, 0], [0, 2], [0, 0]])


def test_transport_passes_votes_from_a_full_row_to_an_empty_one():
    weights, y = np.array([[1, 0.1], [1, 0.001]], np.float32), np.array([0, 1])
    assert votes(weights, y)[1, 0] < 0.1 and transported(weights, y)[1, 0] > 0.4


def test_crowding_is_a_rows_place_over_its_classs_due():
    places = np.exp(crowding(np.array([[1.0, 4], [2, 3], [3, 2], [4, 1]]), np.array([0.75, 0.25]))) - 0.1
    assert_allclose(places, [[0.5 / 3, 3.5], [1.5 / 3, 2.5], [2.5 / 3, 1.5], [3.5 / 3, 0.5]], rtol=1e-5)


def test_new_class_shares_are_no_shift():
    source, y = np.array([[1.0, 0, 0], [0, 1, 0]]), np.array([0, 1])
    target = np.tile([0.8, 0.2, 0.6], (50, 1))
    assert_allclose(unexplained_shift(np.vstack([source, target]), y), [0, 0, 0.6 * 0.5**0.5], atol=1e-5)


def test_a_walk_stays_in_its_cluster():
    rows = unit(np.repeat(np.eye(2), 12, axis=0) + 0.05 * np.random.default_rng(0).normal(size=(24, 2)))
    is_first = np.arange(24) < 12
    assert_allclose(Graph.of(rows.astype("f4"), 2, 10).spread(is_first * 1.0, 20), is_first, atol=1e-5)


def test_a_large_class_is_cut_before_a_small_one_and_keeps_its_share():
    rng, y = np.random.default_rng(0), np.repeat([0, 1, 2], [100, 900, 3000])
    X, X_target = rng.normal(size=(4000, 2)), rng.normal(size=(9, 2))
    sample = Sample.of(TrainingData(X, y, 3, 4000, X[:0], X_target[[0, 0, 0, 1]], np.full(4, -1), rng))
    assert np.bincount(sample.y).tolist() == [100, 700, 700]
    assert_allclose(sample.class_shares, [0.025, 0.225, 0.75])
    assert dict(zip(sample.positions, sample.copies, strict=True)) == {0: 3, 3: 1}


def test_the_best_cut_falls_with_the_share_of_unknowns():
    """A doubtful row is worth rejecting when it is a large part of the unknowns, and keeping when of the knowns."""
    few, many = np.array([-9.0] * 20 + [-1, 9]), np.array([-9.0, 1] + [9] * 20)
    assert best_cut(few, np.ones((22, 1))) == -5 and best_cut(many, np.ones((22, 1))) == 5


def test_groups_are_numbered_by_their_unknown_rows():
    groups, is_unknown = np.array([0, 1, 1, 2, 2, 2]), np.array([1, 1, 1, 0, 0, 0], bool)
    assert largest_first(groups, is_unknown).tolist() == [1, 0, 0, 0, 0, 0]


def test_a_new_name_reaches_its_group_as_far_as_the_next_label():
    angles = np.array([0, 0.1, 0.9, 1, 1.1])
    points, given = np.column_stack([np.cos(angles), np.sin(angles)]), np.array([2, -1, -1, 3, -1])
    assert spread_names(points, np.array([0, 0, 0, 0, 1]), given, 2, 4).tolist() == [2, 2, 3, 3, -1]


def test_one_unknown_label_takes_less_of_a_group_that_has_many_named_rows():
    def names(n_named):
        angles = np.array([0.55, 0.9, 1, *[0] * n_named])
        given = np.array([-1, -1, 3, *[2] * n_named])
        return spread_names(np.column_stack([np.cos(angles), np.sin(angles)]), 0 * given, given, 2, 3)[:3].tolist()

    assert (names(1), names(9)) == ([3, 3, 3], [2, 3, 3])


def test_a_regression_corrects_rows_as_far_as_they_are_near_a_label():
    nearness, probabilities = np.array([[1], [0.5], [0]]), np.full((3, 2), 0.5)
    regression = Regression.of(nearness, np.array([0]), np.array([[0.5, -0.5]]), probabilities)
    assert_allclose(regression.corrections(), nearness * [0.5, -0.5] / 1.3)
    assert_allclose(regression.settled, nearness[:, 0] ** 2 / 1.3)
    assert abs(regression.error) < 1e-9  # a lone label foretells nothing of itself


def test_a_label_of_two_rows_gets_no_centre_and_an_outlier_none_of_its_own():
    points = np.array([[0, 1.0]] + [[1, 0]] * 14 + [[-1, 0]] * 2)
    assert_allclose(centres_by_label(points, np.repeat([0, 1], [15, 2]), 5), unit(np.array([[14.0, 1]])))


def test_weights_come_back_within_half_a_level_and_biases_exactly(tmp_path):
    networks = [{"layer": layer} for layer in np.random.default_rng(0).uniform(-1, 1, (2, 9, 4)).astype("f4")]
    write_weights(tmp_path / "weights.npz", networks)
    for read, written in zip(read_weights(tmp_path / "weights.npz"), networks, strict=True):
        assert_allclose(read["layer"], written["layer"], atol=0.5 / 127)
        assert_array_equal(read["layer"][-1], written["layer"][-1])


def test_the_shipped_weights_are_small():
    assert GraphAnchors.weights_file.stat().st_size < 500_000
