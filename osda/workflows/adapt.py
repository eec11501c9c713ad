"""The main job: a labelled source and an unlabelled target in, names and unknowns out."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from osda.contract.estimator import OpenSetEstimator
from osda.data.dataset import ReadOptions
from osda.data.domains import content_order, read_source, read_target
from osda.data.encoders import fit_encoder
from osda.data.truth import labels_for
from osda.errors import collecting_warnings
from osda.labels import is_missing
from osda.model import Model
from osda.registry import DEFAULT_METHOD
from osda.storage.run_folder import check_run_folder
from osda.workflows.run import Run
from osda.workflows.setup import set_up_method


def adapt(
    source: Any,
    target: Any,
    *,
    out: str | PathLike[str] | None = None,
    method: str | OpenSetEstimator = DEFAULT_METHOD,
    settings: Mapping[str, Any] | None = None,
    backbone: Any = None,
    image_size: int | None = None,
    finetune: bool = False,
    known: Sequence[Any] | None = None,
    source_unknown: Sequence[Any] | None = None,
    target_labels: Any = None,
    threshold: float | None = None,
    report: bool = True,
    label_column: str | None = None,
    id_column: str | None = None,
    text_column: str | None = None,
    layer: str | None = None,
    seed: int | None = None,
    device: str | None = None,
) -> Model:
    """Fit a method on ``source`` and ``target`` and, if ``out`` is given, write the run folder.

    Parameters
    ----------
    source : path, DataFrame, (X, y) or a list of them
    target : path, DataFrame or array
        Any labels that it holds are not read.
    method, settings
        A method's name or an estimator, which is cloned, and changes to its settings.
    backbone, image_size
        For images: a timm name, a local folder or ``"pixels"``.
    known
        The source classes to use. By default, all that ``source_unknown`` does not name.
    target_labels : path or DataFrame
        Ids and labels of a few target items. ``osda evaluate`` leaves those out.
    """
    if out is not None:
        check_run_folder(Path(out))
    estimator = set_up_method(
        method, settings, finetune, source_unknown=source_unknown, threshold=threshold, random_state=seed, device=device
    )
    classes = None if known is None else [*known, *(estimator.source_unknown or ())]
    with collecting_warnings() as warnings:
        source_data = read_source(source, ReadOptions(label_column, id_column, text_column, layer), classes)
        target_data = read_target(target, source_data.options)
        y_target = None if target_labels is None else labels_for(target_data.ids, target_labels, source_data.options)
        if estimator.raw_input and backbone is not None:
            estimator.set_params(backbone=backbone)
        encoder = fit_encoder(
            source_data, target_data, backbone=backbone, image_size=image_size, raw_input=estimator.raw_input
        )
        source_rows, target_rows = encoder.encode(source_data, device), encoder.encode(target_data, device)
        if target_data.kind == "images":
            target_rows = target_rows.take(content_order(target_rows.dataset))
        told = None if y_target is None else y_target[target_rows.positions]
        estimator.fit(source_rows.X, source_rows.dataset.labels, X_target=target_rows.X, y_target=told)

    model = Model(estimator, encoder, source_data.options)
    if out is not None:
        labelled_ids = [] if y_target is None else target_data.ids[np.flatnonzero(~is_missing(y_target))].tolist()
        predictions = model.predict_encoded(target_data.ids, target_rows)
        Run(model, source_rows, target_rows, predictions, labelled_ids, warnings).write(Path(out), report)
    return model
