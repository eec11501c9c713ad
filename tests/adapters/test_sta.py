import numpy as np
import pytest
import torch

import osda
from osda.testing import make_task
from osda.training import Trainer
from osda_adapters.sta import clear_cases


def test_the_clear_cases_lie_beyond_the_outer_groups_means():
    known, unknown = clear_cases(np.array([0.0, 0.1, 0.45, 0.55, 0.9, 1.0]))
    assert np.flatnonzero(known).tolist() == [5] and np.flatnonzero(unknown).tolist() == [0]
    assert not clear_cases(np.array([0.7, 0.8, 0.9, 1.0]))[1].any()


SHIFTED = make_task(shift=1.0)


def fitted(**settings):
    return osda.STA(steps=200, **settings).fit(SHIFTED.X[:120], SHIFTED.y[:120], X_target=SHIFTED.X_target)


def test_the_separator_keeps_the_extra_class_off_the_known_rows(monkeypatch):
    unknown = fitted().predict_proba(SHIFTED.X_target)[:, -1]
    assert unknown[:120].mean() < 0.02 and unknown[120:].mean() > 0.95
    monkeypatch.setattr(osda.STA, "_separate_finely", lambda self, _, rows, *rest: torch.full((len(rows),), 0.5))
    assert fitted().predict_proba(SHIFTED.X_target)[:120, -1].mean() > 0.1


def test_the_separator_settles_the_rows_that_the_binary_classifiers_leave_open():
    rows = torch.tensor([[-1.0], [1.0]]).repeat(20, 1)
    similarity = np.array([1.0, 0.0] * 10 + [0.4, 0.6] * 10)
    method = osda.STA()
    method.width_, method.backbone_ = 1, None
    with Trainer(device="cpu") as trainer:
        weights = method._separate_finely(trainer, rows, similarity, 50)
    assert weights.tolist() == pytest.approx([0, 1] * 20, abs=0.05)


def test_the_unknown_loss_weighs_one_over_the_number_of_classes():
    def scores(weight):
        method = osda.STA(steps=5, unknown_weight=weight).fit(SHIFTED.X[:120], SHIFTED.y[:120], SHIFTED.X_target)
        return method.unknown_score(SHIFTED.X_target).tolist()

    assert scores(None) == scores(1 / 4) != scores(0.1)


def test_a_target_without_unknowns_is_kept(task):
    target = task.X_target[np.isin(task.y_true, task.y)]
    assert osda.STA(steps=100).fit(task.X, task.y, X_target=target).unknown_share_ < 0.03


def test_the_adversary_brings_the_domains_features_together():
    gaps = []
    for weight in (1.0, 0.0):
        method = fitted(alignment_weight=weight)
        with torch.no_grad():
            source, target = (method.head_.features(method._vectors(X[:120])) for X in (SHIFTED.X, SHIFTED.X_target))
        gaps.append(((source.mean(0) - target.mean(0)).norm() / source.std(0).norm()).item())
    assert gaps[0] < 0.75 * gaps[1]


@pytest.mark.parametrize("from_scratch", [False, True])
def test_the_separation_trains_the_backbone_and_the_classifier_only_from_scratch(from_scratch, monkeypatch):
    changed, separate = [], osda.STA._separate_coarsely

    def watched(self, *arguments):
        weights = [[*module.parameters()][-1] for module in (self.body_, self.head_)]
        before = [weight.clone() for weight in weights]
        result = separate(self, *arguments)
        changed.extend(not weight.equal(old) for weight, old in zip(weights, before, strict=True))
        return result

    monkeypatch.setattr(osda.STA, "_separate_coarsely", watched)
    images = np.random.default_rng(0).integers(255, size=(8, 12, 12), dtype=np.uint8)
    backbone = "small-cnn" if from_scratch else torch.nn.Sequential(torch.nn.Conv2d(1, 2, 9), torch.nn.Flatten())
    method = osda.STA(backbone=backbone, finetune=True, image_size=12, batch_size=4, steps=2, device="cpu")
    method.fit(images, np.arange(8) % 2, X_target=images)
    assert changed == [from_scratch, from_scratch]
