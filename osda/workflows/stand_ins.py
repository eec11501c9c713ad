"""The two domains of an adaptation, and how rows drawn from statistics come to stand for the source."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from osda.backbones.encoders import Encoded, Encoder
from osda.backbones.row_encoders import ReducedEncoder
from osda.contract import registry
from osda.contract.estimator import OpenSetEstimator
from osda.contract.features import FeatureSpace
from osda.core.disclosure import FEWEST_SHARING
from osda.core.errors import InputError, listing, warn
from osda.core.labels import append_labels, match
from osda.data.dataset import Dataset, ReadOptions, labels_of, row_numbers
from osda.data.domains import of_classes, read_source
from osda.model.batches.clusters import Clusters
from osda.model.batches.history import History, batch_digest
from osda.model.batches.past import Past
from osda.model.given_items import labels_given_before
from osda.model.model import Model
from osda.model.source_free.inference import statistics_from_answers
from osda.model.source_free.statistics import ClassStatistics
from osda.workflows.setup import Setup


@dataclass(frozen=True)
class Domains:
    """``target`` holds the readable ones of ``items``. A ``source`` that ``is_stand_in`` was drawn from statistics."""

    encoder: Encoder
    options: ReadOptions
    source: Encoded
    items: Dataset
    target: Encoded
    is_stand_in: bool = False
    past: Past | None = None
    from_classifier: bool = False


@dataclass(frozen=True)
class Target:
    encoder: Encoder
    options: ReadOptions
    items: Dataset
    rows: Encoded

    def reduced(self, space: FeatureSpace) -> tuple["Target", FeatureSpace]:
        """With any reduction of ``space`` moved into the encoder, and the space that is left."""
        if space.reduction is None:
            return self, space
        encoder = ReducedEncoder(self.encoder, space)
        return replace(self, encoder=encoder, rows=encoder.reduce(self.rows)), FeatureSpace(
            space.reduction.shape[1], None
        )


def missing_statistics(
    name: str, model: Model, target: Target, setup: Setup, known: Sequence[Any] | None
) -> list[ClassStatistics]:
    """An earlier osda kept none of a source that it had, or of a class that was named. Its answers place those."""
    classes, method = model.classes_, model.method
    is_lacking = match(classes, model.statistics.labels if model.statistics else []) < 0
    is_lacking &= known is None or match(classes, known) >= 0
    if not is_lacking.any():
        return []
    X = model.encoder.encode(target.rows.dataset, setup.device).X if method.raw_input else target.rows.X
    probabilities = method.predict_proba(X)
    counts = np.bincount(probabilities.argmax(axis=1), minlength=len(classes) + 1)[:-1]
    if len(absent := classes[is_lacking & (counts < FEWEST_SHARING)]):
        raise InputError(
            f"{name} is from an earlier osda, and keeps no statistics of {listing(absent)}. Nor does it find them in "
            f"{target.items.name}. Name the other classes with --known, or adapt once more from the source."
        )
    warn(f"{name} is from an earlier osda: its answers place {listing(classes[is_lacking])}, and its labels are lost.")
    if model.statistics is None:
        setup.method.set_params(source_unknown=None)
    lacking_first = probabilities[:, np.argsort(~is_lacking, kind="stable")]
    rng = np.random.default_rng(setup.method.random_state)
    return [statistics_from_answers(lacking_first, classes[is_lacking], target.rows.X, rng)]


def from_batches(
    name: str,
    model: Model,
    clusters: Clusters,
    history: History,
    target: Target,
    setup: Setup,
    known: Sequence[Any] | None,
) -> Domains:
    _refuse_if_unknowns_are_needed(name, setup)
    if (wanted := setup.wanted_classes(known)) is not None:
        names = pd.unique(clusters.labels[~clusters.is_unknown])
        chosen = labels_of(of_classes(Dataset(name, row_numbers(len(names)), names, names), wanted))
        clusters = clusters.take(clusters.is_unknown | (match(clusters.labels, chosen) >= 0))
    given = labels_given_before(model.method, target.encoder, target.rows)
    digest = batch_digest(target.encoder, target.rows)
    target, space = target.reduced(clusters.space)
    past = Past.of(model.method, replace(clusters, space=space), history, given, digest)
    source = drawn_from([past.clusters], f"synthetic source samples from {name}", setup.method)
    return Domains(target.encoder, target.options, source, target.items, target.rows, True, past)


def drawn_from(statistics: Sequence[ClassStatistics | Clusters], name: str, method: OpenSetEstimator) -> Encoded:
    rng = np.random.default_rng(method.random_state)
    blocks, names = zip(*(each.synthetic_source(rng) for each in statistics), strict=True)
    X, labels = np.concatenate(blocks), append_labels(names[0], [name for each in names[1:] for name in each.tolist()])
    return Encoded(Dataset(name, row_numbers(len(X)), X, labels), X, np.arange(len(X)))


def with_synthetic_source(
    name: str, statistics: list[ClassStatistics], target: Target, setup: Setup, known: Sequence[Any] | None
) -> Domains:
    _refuse_if_unknowns_are_needed(name, setup)
    target = target.reduced(statistics[0].space)[0]
    drawn = drawn_from(statistics, f"synthetic source samples from {name}", setup.method).dataset
    drawn = read_source(drawn, target.options, setup.wanted_classes(known))
    source = Encoded(drawn, drawn.items, np.arange(len(drawn)))
    return Domains(target.encoder, target.options, source, target.items, target.rows, True)


def _refuse_if_unknowns_are_needed(name: str, setup: Setup) -> None:
    if setup.method.needs_source_unknowns and not setup.method.source_unknown:
        raise InputError(
            f"{registry.name_of(setup.method)} needs source data, with examples of unknowns. Pass it, name classes of "
            f"{name} as such with --source-unknown, or use {registry.DEFAULT_METHOD}."
        )
