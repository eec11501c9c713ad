"""Fine-tuning for the default method, which keeps the frozen backbone unless the tuned one is clearly better."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from osda.backbones.choice import SMALL_CNN, choose_backbone
from osda.backbones.encoders import Encoder, ImageEncoder
from osda.contract.estimator import OpenSetEstimator
from osda.core.errors import note, silenced, warn
from osda.data.dataset import Dataset, labels_of
from osda.data.domains import content_order

_SUITS = 0.88  # the expected score from which a frozen backbone is left alone
# Tuning tightens the target's clusters, which raises the expected score a little even where it does harm.
_LEAST_GAP_CLOSED = 0.4
_ITEMS, _ITEMS_PER_CLASS = 4000, 100


def tuned_if_better(
    tuning: Any, method: OpenSetEstimator, source: Dataset, target: Dataset, frozen_size: int | None
) -> Encoder:
    """The frozen backbone, or the one that a ``NeighbourTuning`` trains, by the score that ``method`` expects."""
    from osda.training.bodies import SmallCNN, are_grey, choose_trainable
    from osda.training.tuned import TunedBackbone

    is_untrained = tuning.backbone == SMALL_CNN
    is_forced = tuning.always_tune or is_untrained
    size = None if is_untrained else tuning.image_size or frozen_size
    frozen = ImageEncoder(choose_backbone("pixels" if is_untrained else tuning.backbone, source.items, size))
    with silenced():  # the run itself warns of unreadable images
        source, target = (frozen.encode(sample, tuning.device).dataset for sample in _samples(source, target))
    before = 0.0 if is_forced else _expected_score(method, frozen, source, target, tuning.device)
    if before >= _SUITS:
        return _kept(frozen, f"It already suits the data, with an expected score (HOS) of {before:.0%}.")

    backbone = choose_trainable(tuning.backbone, source.items, tuning.image_size)
    if isinstance(backbone, SmallCNN):
        tuning.set_params(backbone=backbone, guide=frozen.backbone)
    else:
        tuning.set_params(backbone=frozen.backbone)
    if tuning.augmentation == "auto" and are_grey(source.items):
        tuning.set_params(augmentation="glyphs")
    tuned = ImageEncoder(TunedBackbone.of(tuning.fit(source.items, source.labels, X_target=target.items)))
    if is_forced:
        note("The backbone is fine-tuned on both domains and then frozen.")
        return tuned
    after = _expected_score(method, tuned, source, target, tuning.device)
    change = f"Fine-tuning took the expected score (HOS) from {before:.0%} to {after:.0%}"
    if after - before < _LEAST_GAP_CLOSED * (1 - before):
        return _kept(frozen, f"{change}, which is no clear gain.")
    note(f"{change}, so the tuned backbone is used.")
    return tuned


def _samples(source: Dataset, target: Dataset) -> tuple[Dataset, Dataset]:
    """As much as tuning and its judge can use, picked by content: every process and file order gets the same."""
    order = content_order(source)
    classes = pd.factorize(labels_of(source)[order], use_na_sentinel=False)[0]
    n_classes = classes.max() + 1
    most = max(_ITEMS, _ITEMS_PER_CLASS * n_classes)
    places = pd.Series(classes).groupby(classes).cumcount().to_numpy()
    return source.take(order[np.argsort(places, kind="stable")[:most]]), target.take(content_order(target)[:most])


def _expected_score(
    method: OpenSetEstimator, encoder: Encoder, source: Dataset, target: Dataset, device: str | None
) -> float:
    from osda.training.replicas import Replicas

    with silenced():
        X, X_target = (encoder.encode(domain, device).X for domain in (source, target))
        judge = clone(method).fit(X, source.labels, X_target=X_target)
    return Replicas(parallel=True).agreed(float(judge.expected_score_))


def _kept(frozen: Encoder, reason: str) -> Encoder:
    warn(f"The frozen backbone is kept. {reason} To use a tuned one regardless, pass --set always_tune=true.")
    return frozen
