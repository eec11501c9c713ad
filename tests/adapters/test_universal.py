"""OVANet, DANCE, MLNet and UniOT."""

import numpy as np
import pytest
import torch
from numpy import log
from numpy.testing import assert_allclose
from ot.unbalanced import sinkhorn_unbalanced

import osda
from osda.testing import make_task
from osda.training import Trainer
from osda_adapters.common_classes import CommonClasses
from osda_adapters.dance import clustering_loss, excess_entropy, separation_loss
from osda_adapters.mlnet import consistency_loss, invariance_loss, neighbourhoods
from osda_adapters.ovanet import one_vs_all_loss, open_entropy
from osda_adapters.uniot import discovery_loss, even_assignment
from scripts.performance.universal import open_partial_task

METHODS = ["ovanet", "dance", "mlnet", "uniot"]


def logs(*rows):
    return torch.tensor(rows).log()


def at_angles(*degrees):
    angles = torch.tensor(degrees).deg2rad()
    return torch.stack([angles.cos(), angles.sin()], dim=1)


def test_ovanets_losses_by_hand():
    odds = logs([4, 1, 1 / 3])  # o = 0.8, 0.5 and 0.25
    assert one_vs_all_loss(odds, torch.tensor([0])) == pytest.approx(-log(0.8) - log(0.5))
    assert one_vs_all_loss(odds, torch.tensor([2])) == pytest.approx(-log(0.25) - log(0.2))
    assert open_entropy(odds[:, :2]) == pytest.approx((log(2) - 0.8 * log(0.8) - 0.2 * log(0.2)) / 2)


def test_dances_losses_by_hand():
    logits = logs([1, 1, 1, 1], [1, 1, 1e-20, 1e-20], [1, 1e-20, 1e-20, 1e-20])  # entropies of ln 4, ln 2 and 0
    assert_allclose(excess_entropy(logits), [log(2), 0, -log(2)], atol=1e-6)
    assert separation_loss(logits, margin=0.5) == pytest.approx(-(2 * log(2) + 0.5) / 3)
    to_classes, to_others = 0.05 * logs([2.0]), 0.05 * logs([1.0, 1.0])
    assert clustering_loss(to_classes, to_others) == pytest.approx(1.5 * log(2))


def test_mlnets_neighbourhoods_by_hand():
    # Neighbours: of 0, {1, 2}; of 1, {0, 2}; of 2, {0, 1}; of 3, {2}; and none of 4, whose best cosine is negative.
    bank = Trainer(device="cpu").memory(at_angles(0.0, 10, 25, 80, 200))
    others, weights = neighbourhoods(bank, closeness=0.875)
    expected = np.zeros((5, 5))
    expected[:3, :3] = (1 - np.eye(3)) / 3 / 2  # they share one of three rows, and each has two neighbours
    assert_allclose(torch.zeros(5, 5).scatter(1, others, weights), expected, atol=1e-6)


def test_mlnets_losses_by_hand():
    loss = invariance_loss(0.1 * logs([1.0, 2, 5]), torch.tensor([[2, 1]]), torch.tensor([[0.5, 0.25]]))
    assert loss == pytest.approx(-0.5 * log(5 / 8) - 0.25 * log(2 / 8))
    assert consistency_loss(logs([3.0, 1]), logs([4.0, 1])) == pytest.approx(-(0.75 * 0.8 + 0.25 * 0.5) / 2)


def test_uniots_clustering_by_hand():
    # Both rows like the first cluster better, by 8 to 1 and by 2 to 1. Even shares make that 2 to 1 and 1 to 2.
    assert_allclose(even_assignment(0.05 * logs([8.0, 1], [2, 1])), [[2 / 3, 1 / 3], [1 / 3, 2 / 3]], atol=1e-3)
    loss = discovery_loss(logs([3.0, 1], [1, 4]), torch.eye(2))
    assert loss == pytest.approx(-log(0.75) / 2 - log(0.25) / 4 - log(0.2) / 4)


def test_uniots_rule_for_one_row_is_the_whole_plans():
    cosines = np.random.default_rng(0).uniform(0, 0.9, (30, 3)).astype(np.float32)
    copies, common = np.arange(30) % 3 + 1, CommonClasses(3)
    common.marginal.copy_(torch.tensor([0.5, 0.3, 0.2]))
    common.transport(torch.tensor(cosines), torch.tensor(copies).float())
    costs = -np.repeat(cosines, copies, axis=0).astype(float)
    plan = sinkhorn_unbalanced(np.full(60, 1 / 60), np.array([0.5, 0.3, 0.2]), 1 + costs, 0.01, 0.5)
    plan /= plan.sum()
    logits, unknown = common(-torch.tensor(costs).float())
    assert_allclose((-unknown).exp(), 60 * plan.max(axis=1), rtol=0.01)
    assert_allclose(logits.softmax(dim=1), plan / plan.sum(axis=1, keepdims=True), atol=0.01)
    assert_allclose(common.masses, plan.sum(axis=0), atol=0.003)


@pytest.mark.parametrize(("boundary", "expected"), [(0.5, [1, 1, 1, 1]), (0.999, [1, 0, 1, 0])])
def test_uniots_filling_keeps_a_target_that_is_all_positive(boundary, expected):
    rows, prototypes, common = at_angles(0.0, 10, 180, 190), at_angles(0.0, 180), CommonClasses(2)
    rows, prototypes = (torch.nn.functional.pad(each, (0, 1), value=0.3) / 1.09**0.5 for each in (rows, prototypes))
    common.update(rows, prototypes, boundary, momentum=0.7)
    assert (common(rows @ prototypes.T)[1] < 0).tolist() == expected


def test_uniot_lowers_the_marginal_of_a_class_that_the_target_lacks():
    common = CommonClasses(3)
    common.update(at_angles(0.0, 120), at_angles(0.0, 120, 240), boundary=2, momentum=0.7)
    odds = np.exp(-1.5 / 0.51)  # a cost higher by 1.5, over the penalty and the entropic weight
    assert common.marginal[2] == pytest.approx(0.7 / 3 + 0.3 * odds / (2 + odds), abs=1e-3)


@pytest.mark.parametrize("width", [16, 100])
@pytest.mark.parametrize("name", METHODS)
def test_a_target_that_lacks_two_source_classes_and_holds_two_new_ones(name, width):
    task = make_task(n_features=width)
    predicted = osda.create(name).fit(task.X, task.y, X_target=task.X_target).predict(task.X_target)
    assert osda.evaluate(task.y_true, predicted, np.unique(task.y)).hos > 0.9


@pytest.mark.parametrize("name", METHODS)
def test_fine_tuning_names_the_known_patterns_and_finds_the_new_one(name, image_folders, tmp_path):
    settings = {"steps": 30, "batch_size": 8}
    options = {"finetune": True, "image_size": 12, "settings": settings, "report": False}
    osda.adapt(*image_folders, out=tmp_path / "run", method=name, **options)
    table = osda.load(tmp_path / "run").predict(image_folders[1])
    truth = table["id"].str[:3]
    assert (table["nearest_class"] == truth)[truth != "ant"].mean() > 0.9
    assert table["unknown_score"][truth == "ant"].median() > table["unknown_score"][truth != "ant"].quantile(0.9)


@pytest.mark.parametrize("name", METHODS)
def test_office31_open_partial_from_webcam_to_amazon(name, real_data):
    X, y, X_target, y_true = open_partial_task(real_data, "webcam", "amazon")
    method = osda.create(name).fit(X, y, X_target=X_target)
    assert len(method.classes_) == 20
    assert osda.evaluate(y_true, method.predict(X_target), method.classes_).hos > 0.77
