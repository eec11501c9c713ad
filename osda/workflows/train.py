"""A source model: it predicts at once, and can later be adapted without the source."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from osda.backbones.choice import BackboneChoice
from osda.backbones.encoders import Encoded
from osda.contract import registry
from osda.contract.estimator import OpenSetEstimator
from osda.core.arrays import Array
from osda.core.disclosure import row_keys
from osda.core.errors import InputError, listing, warn
from osda.core.labels import append_labels, match
from osda.core.processes import check_for_all, is_main_process
from osda.core.storage.outputs import OutputFile
from osda.data.dataset import ReadOptions, labels_of
from osda.data.domains import read_source
from osda.model.drift import Reference
from osda.model.model import Model
from osda.model.source_free import DEFAULT_SOURCE_METHOD, MIN_CLASS_SIZE
from osda.model.source_free.statistics import ClassStatistics
from osda.workflows.setup import Setup, feature_encoder


def train(
    source: Any,
    *,
    out: str | PathLike[str] | None = None,
    method: str | OpenSetEstimator = DEFAULT_SOURCE_METHOD,
    settings: Mapping[str, Any] | None = None,
    backbone: Any = None,
    checkpoint: str | PathLike[str] | None = None,
    image_size: int | None = None,
    mean: float | Sequence[float] | None = None,
    std: float | Sequence[float] | None = None,
    finetune: bool = False,
    known: Sequence[Any] | None = None,
    source_unknown: Sequence[Any] | None = None,
    threshold: float | None = None,
    min_class_size: int = MIN_CLASS_SIZE,
    label_column: str | None = None,
    id_column: str | None = None,
    text_column: str | None = None,
    layer: str | None = None,
    seed: int | None = None,
    device: str | None = None,
    force: bool = False,
) -> Model:
    """Fit a recognizer on ``source``, keep the statistics of its classes and, if ``out`` is given, write the model.

    The options are those of ``osda.adapt``.

    Parameters
    ----------
    min_class_size
        A class with fewer distinct items is refused, since its statistics would give those items away.
    """
    output = None if out is None else OutputFile(out, [".osda"], [source, checkpoint], force)
    if output:
        check_for_all(output.check_file)
    choice = BackboneChoice(backbone, image_size, checkpoint, mean, std)
    setup = Setup.of(
        method, settings, choice, finetune, threshold, source_unknown=source_unknown, random_state=seed, device=device
    )
    fitted, name = setup.method, registry.name_of(setup.method)
    if fitted.needs_target:
        raise InputError(
            f"{name} learns from a target, so it makes no source model. Train without --method, and then run "
            f"`osda adapt MODEL TARGET --method {name}`."
        )
    if fitted.keeps_source_rows:
        warn(
            f"{name} keeps source rows, as features, in the model. Share the model only as you would share the source."
        )
    source, shape = setup.accept(source)
    labelled = read_source(
        source, ReadOptions(label_column, id_column, text_column, layer), setup.wanted_classes(known)
    )
    encoder = setup.encoder(labelled, None, shape)
    rows = encoder.encode(labelled, device)
    has_features = fitted.raw_input != "text"
    if has_features:
        _refuse_small_classes(rows, min_class_size)
    else:
        warn(f"{name} reads words: the model keeps the source's vocabulary, and no class statistics to adapt from.")
    fitted.fit(rows.X, rows.dataset.labels)
    reference = Reference.of(fitted, rows.X, y=rows.dataset.labels)
    if fitted.raw_input == "images":
        rows = feature_encoder(fitted, encoder).encode(rows.dataset, device)

    model = Model(fitted, encoder, labelled.options, _statistics(fitted, rows) if has_features else None)
    model.reference = reference
    if output and is_main_process():
        with output.writing() as file:
            model.write_to(file)
    return model


def _statistics(method: OpenSetEstimator, rows: Encoded) -> ClassStatistics:
    labels = append_labels(method.classes_, method.source_unknown or ())
    codes = match(labels_of(rows.dataset), labels)
    kept = np.flatnonzero(codes >= 0)
    return ClassStatistics.of(rows.X[kept], codes[kept], labels, np.random.default_rng(method.random_state))


def _refuse_small_classes(rows: Encoded, least: int) -> None:
    labels = labels_of(rows.dataset)
    groups = pd.Series(labels).groupby(labels, sort=False).indices
    small = [
        label for label, members in groups.items() if str(label).strip() and not _has_distinct(rows.X, members, least)
    ]
    if small:
        raise InputError(
            f"{rows.dataset.name}: the class(es) {listing(small)} have under {least} distinct items, which the model's "
            "class statistics would give away. Add items, leave the class out with --known, or allow it with "
            "--min-class-size 1."
        )


def _has_distinct(X: Any, members: Array, least: int) -> bool:
    seen = set()
    for row in members:
        seen.add(X.digest(row) if hasattr(X, "digest") else row_keys(X[[row]])[0])
        if len(seen) >= least:
            return True
    return False
