import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import adjusted_rand_score

import osda
from osda.recognizers.neural.heads.class_discovery import clusters, merge_height, pair_loss
from osda.recognizers.neural.heads.cool import log_class_scores
from osda.recognizers.neural.heads.doc import class_thresholds
from osda.recognizers.neural.heads.entropic import entropic_loss
from osda.recognizers.neural.heads.ii_loss import ii_loss
from osda.recognizers.neural.heads.objectosphere import length_penalty
from osda.testing import make_task

SMALL = {"steps": 60, "hidden": 64}


def random(*shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(0))


def test_cool_with_one_unit_is_the_softmax_threshold(task):
    cool = osda.COOL(n_units=1, **SMALL).fit(task.X, task.y)
    plain = osda.Softmax(classifier="mlp", training=SMALL).fit(task.X, task.y)
    assert_allclose(1 - np.exp(-cool.unknown_score(task.X_target)), plain.unknown_score(task.X_target), atol=1e-4)


def test_a_cool_score_reaches_one_only_when_the_units_share_everything_equally():
    assert log_class_scores(3 * random(500, 12), 4).max() < 0
    probabilities = torch.tensor([[0.5, 0.5, 0, 0], [0.9, 0.1, 0, 0], [0.25, 0.25, 0.25, 0.25]])
    assert_allclose(log_class_scores(probabilities.clamp_min(1e-20).log(), 2)[:, 0].exp(), [1, 0.6, 0.5], atol=1e-6)


@pytest.mark.parametrize("name", ["background", "entropic", "objectosphere"])
def test_examples_of_unknowns_are_needed_and_their_kind_is_then_rejected(name):
    made = make_task(per_class=60)
    with pytest.raises(osda.InputError, match="source_unknown"):
        osda.create(name).fit(made.X, made.y)
    method = osda.create(name, source_unknown=made.source_unknown, keep=0.95, **SMALL).fit(made.X[::2], made.y[::2])
    rejected, is_other = method.predict(made.X[1::2]) == "unknown", np.isin(made.y[1::2], made.source_unknown)
    assert rejected[is_other].all() and rejected[~is_other].mean() < 0.2


def test_an_unknowns_entropic_loss_is_least_at_equal_logits():
    assert entropic_loss(random(200, 5), torch.full((200,), 5)).min() > np.log(5)
    assert entropic_loss(torch.full((1, 5), 3.0), torch.tensor([5])).item() == pytest.approx(np.log(5))


def test_the_entropic_loss_agrees_with_pytorch_ood():
    theirs = pytest.importorskip("pytorch_ood.loss").EntropicOpenSetLoss(reduction="none")
    logits, y = 3 * random(60, 5), torch.arange(60) % 6
    assert_allclose(entropic_loss(logits, y), theirs(logits, torch.where(y == 5, -1, y)), rtol=1e-5)


def test_objectospheres_penalty_of_a_worked_case():
    features = torch.tensor([[3.0, 4], [30, 40], [3, 4]])
    assert length_penalty(features, torch.tensor([True, True, False]), radius=7).tolist() == [4, 0, 25]


def test_objectosphere_without_its_penalty_has_the_entropic_loss():
    made = make_task()
    method = osda.Objectosphere(source_unknown=made.source_unknown, steps=2, length_weight=0, smoothing=0)
    x, y = random(10, 16).double(), torch.arange(10) % 5
    assert method.fit(made.X, made.y)._loss(x, y) == entropic_loss(method._logits(x), y).mean()


def test_objectosphere_gives_zero_features_no_class_and_unknowns_short_ones():
    made = make_task()
    method = osda.Objectosphere(source_unknown=made.source_unknown).fit(made.X, made.y)
    assert_array_equal(method.head_.output(torch.zeros(1, 256).double()).softmax(1).detach(), [[0.25] * 4])
    length, is_other = np.linalg.norm(method._run(made.X).features, axis=1), np.isin(made.y, made.source_unknown)
    assert np.median(length[~is_other]) > 30 and np.median(length[is_other]) < 10


def test_the_ii_loss_of_a_worked_case():
    points = torch.tensor([[0.0], [2], [10], [12]])
    assert ii_loss(points, torch.tensor([0, 0, 3, 3])) == -99
    assert ii_loss(points[:2], torch.tensor([1, 1])) == 1


def test_the_ii_loss_agrees_with_pytorch_ood_on_a_first_batch():
    theirs = pytest.importorskip("pytorch_ood.loss").IILoss(n_classes=4, n_embedding=6)
    y = torch.arange(42) % 4
    embedded = random(42, 6) + 3 * torch.eye(6)[y]
    assert ii_loss(embedded, y).item() == pytest.approx(theirs(embedded, y).item(), rel=1e-5)


def test_the_ii_loss_alone_parts_the_classes(task):
    method = osda.IILoss(cross_entropy=False, **SMALL).fit(task.X, task.y)
    assert (method.decide(task.X).nearest_class == task.y).all()


def test_doc_thresholds_of_a_worked_case():
    thresholds = class_thresholds(np.array([0.9, 1.0, 0.2, 1.0]), np.array([0, 0, 1, 2]), deviations=3)
    assert_allclose(thresholds, [0.7879, 0.5, 1], atol=5e-5)


def test_doc_accepts_where_the_best_class_beats_its_own_threshold(task):
    method = osda.DOC(keep=None, **SMALL).fit(task.X, task.y)
    outputs = torch.tensor(method._run(task.X_target).logits).sigmoid().numpy()
    accepted = outputs.max(axis=1) >= method.class_thresholds_[outputs.argmax(axis=1)]
    assert 0 < accepted.mean() < 1
    assert_array_equal(method.predict(task.X_target) != "unknown", accepted)


def test_an_oracle_distance_recovers_the_classes():
    known, new = np.arange(12) % 3, np.array([7, 5, 5, 9, 5, 7, 8])
    height = merge_height((known[:, None] != known).astype(float), 3)
    found = clusters((new[:, None] != new).astype(float), height)
    assert height == 0.5 and adjusted_rand_score(new, found) == 1 and found[:2].tolist() == [1, 0]


def test_pairs_of_one_class_weigh_as_much_as_the_many_others():
    y = torch.arange(10)
    sure_and_right = 100 * (y[:, None] != y).float()  # except on the diagonal, where it is undecided
    assert pair_loss(sure_and_right, y).item() == pytest.approx(np.log(2) / 2)


def test_class_discovery_groups_the_rejected_rows_and_changes_no_label(task):
    method = osda.ClassDiscovery(**SMALL).fit(task.X, task.y)
    before = method.decide(task.X_target)
    after = method.discover(task.X_target).decide(task.X_target)
    assert (before.group == -1).all() and (before.label == after.label).all()
    assert_array_equal(after.group >= 0, after.label == "unknown")


def test_the_learned_distance_sorts_fresh_rows_into_their_classes(task):
    is_known = np.isin(task.y_true, task.y)
    rows, rejecting_all = task.X_target[is_known], osda.ClassDiscovery(threshold=-1e3, **SMALL)
    groups = rejecting_all.fit(task.X, task.y, X_target=rows).decide(rows).group
    assert adjusted_rand_score(task.y_true[is_known], groups) > 0.9
