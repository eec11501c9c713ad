"""The two domains of an adaptation as rows, whether the source is data, a source model or the user's classifier."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from osda.backbones.checkpoint import is_checkpoint
from osda.backbones.encoders import Encoded, Encoder
from osda.backbones.sizing import with_image_size
from osda.backbones.supplied import is_torch_module
from osda.contract import registry
from osda.core.errors import InputError, listing, note
from osda.core.labels import default_unknown_label
from osda.core.storage import run_folder
from osda.data.dataset import Dataset, ReadOptions
from osda.data.domains import check_apart, content_order, read_source, read_target
from osda.model.batches.clusters import Clusters
from osda.model.model import Model, load
from osda.model.source_free.classifier import OwnClassifier, of_scikit_learn
from osda.model.source_free.statistics import ClassStatistics
from osda.workflows.remembering import gives_features
from osda.workflows.setup import Setup, feature_encoder
from osda.workflows.stand_ins import Domains, Target, from_batches, missing_statistics, with_synthetic_source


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
    may_stay_frozen = (setup.tuning or setup.method).needs_target and not setup.method.raw_input
    if may_stay_frozen and labelled.kind == items.kind == "images":
        sized = with_image_size(setup.choice, labelled.items, items.items, setup.device)
        setup = replace(setup, frozen_size=sized.image_size) if setup.tuning else replace(setup, choice=sized)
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
    if not gives_features(model.method):
        items_read = "words" if model.method.raw_input == "text" else "images itself"
        raise InputError(
            f"{name} reads {items_read}, and keeps no class statistics to stand for the source. Pass the source "
            f"again, or start from a run of {registry.DEFAULT_METHOD}."
        )
    for setting in ("source_unknown", "unknown_label"):
        if getattr(setup.method, setting) is None:
            setup.method.set_params(**{setting: getattr(model.method, setting)})
    if setup.method.unknown_label is None and model.method.unknown_label_ != default_unknown_label(model.classes_):
        setup.method.set_params(unknown_label=model.method.unknown_label_)  # numbered classes have gained a name
    items, encoder = model.read(target, **vars(options)), feature_encoder(model.method, model.encoder)
    read = Target(encoder, model.options, items, _encode_target(encoder, items, setup))
    if isinstance(model.statistics, Clusters) and model.history:
        return from_batches(name, model, model.statistics, model.history, read, setup, known)
    statistics = [model.statistics] if isinstance(model.statistics, ClassStatistics) else []
    statistics += missing_statistics(name, model, read, setup, known)
    return with_synthetic_source(name, statistics, read, setup, known)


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
    read = Target(classifier.encoder, items.options, items, rows)
    domains = with_synthetic_source(f"your {classifier.name}", statistics, read, setup, known)
    return replace(domains, from_classifier=True)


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
