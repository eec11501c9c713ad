"""The two domains of an adaptation as rows, whether the source is data, a source model or the user's classifier."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from osda.backbones.checkpoint import is_checkpoint
from osda.backbones.encoders import Encoded, Encoder
from osda.backbones.row_encoders import ReducedEncoder
from osda.backbones.supplied import is_torch_module
from osda.contract import registry
from osda.contract.estimator import OpenSetEstimator
from osda.contract.features import FeatureSpace
from osda.core.disclosure import FEWEST_SHARING
from osda.core.errors import InputError, listing, note, warn
from osda.core.labels import append_labels, default_unknown_label, match
from osda.core.storage import run_folder
from osda.data.dataset import Dataset, ReadOptions, labels_of, row_numbers
from osda.data.domains import check_apart, content_order, of_classes, read_source, read_target
from osda.model.batches.clusters import Clusters
from osda.model.batches.history import History, batch_digest
from osda.model.batches.past import Past
from osda.model.given_items import labels_given_before
from osda.model.model import Model, load
from osda.model.source_free.classifier import OwnClassifier, of_scikit_learn
from osda.model.source_free.inference import statistics_from_answers
from osda.model.source_free.statistics import ClassStatistics
from osda.workflows.setup import Setup, feature_encoder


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


@dataclass(frozen=True)
class _Target:
    encoder: Encoder
    options: ReadOptions
    items: Dataset
    rows: Encoded

    def reduced(self, space: FeatureSpace) -> tuple["_Target", FeatureSpace]:
        """With any reduction of ``space`` moved into the encoder, and the space that is left."""
        if space.reduction is None:
            return self, space
        encoder = ReducedEncoder(self.encoder, space)
        return replace(self, encoder=encoder, rows=encoder.reduce(self.rows)), FeatureSpace(
            space.reduction.shape[1], None
        )


def read_domains(
    source: Any, target: Any, setup: Setup, options: ReadOptions, known: Sequence[Any] | None, classes: Any
) -> Domains:
    if isinstance(source, list) and len(source) < 2:
        source = source[0] if source else None
    if isinstance(source, list) and any(map(_is_model_file, source)):
        raise InputError("A source model stands for the whole source. Pass it alone, or pass only data.")
    if isinstance(source, str | PathLike) and is_checkpoint(Path(source)):
        source, setup = None, replace(setup, choice=replace(setup.choice, checkpoint=source))
    if isinstance(source, Model) or _is_model_file(source):
        if classes is not None:
            raise InputError("A source model knows its classes. Leave out --classes, or pick some with --known.")
        return _from_model(source, target, setup, options, known)
    if source is None or is_torch_module(source) or hasattr(source, "fit"):
        return _from_classifier(source, target, setup, options, known, classes)
    if classes is not None:
        note("The source has labels, so the classes are taken from it and not from --classes.")
    return _from_data(source, target, setup, options, known)


def _from_data(source: Any, target: Any, setup: Setup, options: ReadOptions, known: Sequence[Any] | None) -> Domains:
    source, shape = setup.accept(source)
    labelled = read_source(source, options, setup.wanted_classes(known))
    items = read_target(setup.accept(target)[0], labelled.options, labelled.kind)
    check_apart(labelled, items)
    encoder = setup.encoder(labelled, items, shape)
    rows = encoder.encode(labelled, setup.device)
    return Domains(encoder, labelled.options, rows, items, _encode_target(encoder, items, setup))


def _from_model(source: Any, target: Any, setup: Setup, options: ReadOptions, known: Sequence[Any] | None) -> Domains:
    name, choice = "the source model" if isinstance(source, Model) else str(source), setup.choice
    _refuse_if_data_is_needed(setup)
    if is_torch_module(choice.backbone) and not isinstance(source, Model):
        source, choice = load(source, backbone=choice.backbone), replace(choice, backbone=None)
    if flags := choice.flags():
        raise InputError(f"{name} fixes the backbone and its preprocessing. Leave out {listing(flags)}.")
    model = source if isinstance(source, Model) else load(source)
    if model.method.raw_input == "text":
        raise InputError(
            f"{name} reads words, and keeps no class statistics to stand for the source. Pass the source again, or "
            f"start from a run of {registry.DEFAULT_METHOD}."
        )
    for setting in ("source_unknown", "unknown_label"):
        if getattr(setup.method, setting) is None:
            setup.method.set_params(**{setting: getattr(model.method, setting)})
    if setup.method.unknown_label is None and model.method.unknown_label_ != default_unknown_label(model.classes_):
        setup.method.set_params(unknown_label=model.method.unknown_label_)  # numbered classes have gained a name
    items, encoder = model.read(target, **vars(options)), feature_encoder(model.method, model.encoder)
    read = _Target(encoder, model.options, items, _encode_target(encoder, items, setup))
    if isinstance(model.statistics, Clusters) and model.history:
        return _from_batches(name, model, model.statistics, model.history, read, setup, known)
    statistics = [model.statistics] if isinstance(model.statistics, ClassStatistics) else []
    statistics += _missing_statistics(name, model, read, setup, known)
    return _with_synthetic_source(name, statistics, read, setup, known)


def _missing_statistics(
    name: str, model: Model, target: _Target, setup: Setup, known: Sequence[Any] | None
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


def _from_batches(
    name: str,
    model: Model,
    clusters: Clusters,
    history: History,
    target: _Target,
    setup: Setup,
    known: Sequence[Any] | None,
) -> Domains:
    _refuse_if_unknowns_are_needed(name, setup)
    if (wanted := setup.wanted_classes(known)) is not None:
        names = pd.unique(clusters.labels[~clusters.is_unknown])
        chosen = labels_of(of_classes(Dataset(name, row_numbers(len(names)), names, names), wanted))
        clusters = clusters.take(clusters.is_unknown | (match(clusters.labels, chosen) >= 0))
    given, digest = (
        ask(target.encoder, target.rows) for ask in (partial(labels_given_before, model.method), batch_digest)
    )
    target, space = target.reduced(clusters.space)
    past = Past.of(model.method, replace(clusters, space=space), history, given, digest)
    source = drawn_from([past.clusters], f"synthetic source samples from {name}", setup.method)
    return Domains(target.encoder, target.options, source, target.items, target.rows, True, past)


def drawn_from(statistics: Sequence[ClassStatistics | Clusters], name: str, method: OpenSetEstimator) -> Encoded:
    rng = np.random.default_rng(method.random_state)
    blocks, names = zip(*(each.synthetic_source(rng) for each in statistics), strict=True)
    X, labels = np.concatenate(blocks), append_labels(names[0], [name for each in names[1:] for name in each.tolist()])
    return Encoded(Dataset(name, row_numbers(len(X)), X, labels), X, np.arange(len(X)))


def _from_classifier(
    source: Any, target: Any, setup: Setup, options: ReadOptions, known: Sequence[Any] | None, classes: Any
) -> Domains:
    _refuse_if_data_is_needed(setup)
    choice = setup.choice
    if source is None and choice.checkpoint is None:
        raise InputError("adapt needs a SOURCE and a TARGET: osda adapt SOURCE TARGET --out DIR")
    if source is not None:
        allowed = ("--image-size", "--mean", "--std") if is_torch_module(source) else ()
        if flags := [flag for flag in choice.flags() if flag not in allowed]:
            raise InputError(f"Your {type(source).__name__} makes the features itself. Leave out {listing(flags)}.")
    if is_torch_module(source):
        setup = replace(setup, choice=replace(choice, backbone=source))
    target, shape = setup.accept(target)
    items = read_target(target, options, "table" if hasattr(source, "fit") else None)
    classifier = (
        OwnClassifier.of_network(setup.choice, classes, items, shape)
        if source is None or is_torch_module(source)
        else of_scikit_learn(source, classes, items)
    )
    rows = _encode_target(classifier.encoder, items, setup)
    statistics = [classifier.statistics(rows, np.random.default_rng(setup.method.random_state))]
    read = _Target(classifier.encoder, items.options, items, rows)
    return _with_synthetic_source(f"your {classifier.name}", statistics, read, setup, known)


def _with_synthetic_source(
    name: str, statistics: list[ClassStatistics], target: _Target, setup: Setup, known: Sequence[Any] | None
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


def _refuse_if_data_is_needed(setup: Setup) -> None:
    if setup.tuning or setup.method.raw_input:
        raise InputError("Training on images or words themselves needs source data. Pass it, or drop --finetune.")
    if type(setup.method).keeps_source_rows:
        raise InputError(
            f"{registry.name_of(setup.method)} needs source data: it judges an item by the source's own rows, and a "
            f"model has none to give. Pass the source, or use {registry.DEFAULT_METHOD}."
        )


def _encode_target(encoder: Encoder, items: Dataset, setup: Setup) -> Encoded:
    rows = encoder.encode(items, setup.device)
    return rows.take(content_order(rows.dataset)) if items.kind == "images" else rows


def _is_model_file(source: Any) -> bool:
    if not isinstance(source, str | PathLike):
        return False
    return Path(source).suffix == ".osda" or (Path(source).is_dir() and run_folder.holds_run(Path(source)))
