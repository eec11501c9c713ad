"""The main job: a labelled source and an unlabelled target in, names and unknowns out."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from osda.backbones.choice import BackboneChoice
from osda.contract.estimator import OpenSetEstimator
from osda.contract.registry import DEFAULT_METHOD
from osda.core.arrays import Array
from osda.core.errors import InputError, collecting_warnings, listing, warn
from osda.core.labels import is_missing
from osda.core.processes import check_for_all, is_main_process
from osda.core.storage.run_folder import check_run_folder, run_outputs
from osda.data.dataset import ReadOptions, labels_of
from osda.data.predictions import predictions_table
from osda.data.truth import read_target_labels, target_labels_for
from osda.model.delivery import Delivery
from osda.model.model import Model, model_file
from osda.workflows.earlier_reviews import check_review
from osda.workflows.rounds import fit_round
from osda.workflows.run import Run
from osda.workflows.setup import Setup
from osda.workflows.sources import read_domains
from osda.workflows.stand_ins import Domains


def adapt(
    source: Any,
    target: Any,
    *,
    out: str | PathLike[str] | None = None,
    method: str | OpenSetEstimator = DEFAULT_METHOD,
    settings: Mapping[str, Any] | None = None,
    backbone: Any = None,
    checkpoint: str | PathLike[str] | None = None,
    classes: Any = None,
    image_size: int | None = None,
    mean: float | Sequence[float] | None = None,
    std: float | Sequence[float] | None = None,
    finetune: bool = False,
    known: Sequence[Any] | None = None,
    source_unknown: Sequence[Any] | None = None,
    target_labels: Any = None,
    threshold: float | None = None,
    report: bool = True,
    join: bool = False,
    sort_into: str | PathLike[str] | None = None,
    label_column: str | None = None,
    id_column: str | None = None,
    text_column: str | None = None,
    layer: str | None = None,
    seed: int | None = None,
    device: str | None = None,
    force: bool = False,
) -> Model:
    """Fit a method on ``source`` and ``target`` and, if ``out`` is given, write the run folder.

    Parameters
    ----------
    source : path, DataFrame, (X, y) or a list of them
        Or, in place of data: an earlier run or its model, a model from ``osda.train``, a torch network with a linear
        last layer, a fitted scikit-learn classifier or pipeline, or ``None`` to adapt the network of ``checkpoint``.
    target : path, DataFrame or array
        Any labels that it holds are not read.
    method, settings
        A method's name or an estimator, which is cloned, and changes to its settings.
    backbone
        A timm name, a local folder, ``"pixels"``, or a torch module, which is copied and never changed.
    checkpoint
        A file of weights for the timm or torchvision architecture that ``backbone`` names.
    classes : sequence, mapping or path
        The names of a network's outputs, in their order, when there is no source data.
    image_size, mean, std
        The side of the images that the backbone sees, and their normalisation on a scale where white is 1.
    finetune
        Train the backbone too. The default method keeps the frozen one unless it expects a clear gain.
    known
        The source classes to use. By default, all that ``source_unknown`` does not name.
    target_labels : path, DataFrame or a list of them
        Ids and labels of some target items, such as a filled ``review.csv``. Each is that item's answer, and
        ``osda evaluate`` leaves those items out.
    join
        Also write in ``out`` a copy of ``target``, a table or an AnnData, with the answers added.
    sort_into
        A folder for copies of the target's image files, with a subfolder for each label and group.
    force
        Replace files in ``out`` even if osda did not write them, or they have changed since.
    """
    arguments, outputs = dict(locals()), None
    model_given = model_file(source[0] if isinstance(source, list) and source else source)
    if out is not None:
        outputs = run_outputs(Path(out), [source, model_given, target, target_labels, checkpoint, classes], force)
        check_for_all(lambda: check_run_folder(outputs))
    elif join:
        raise InputError("join writes into the run folder: pass out, or call predict(target, join=True) on the model.")
    delivery = Delivery(target, source if isinstance(source, list) else [source], None, join, sort_into, force)
    choice = BackboneChoice(backbone, image_size, checkpoint, mean, std)
    setup = Setup.of(
        method, settings, choice, finetune, threshold, source_unknown=source_unknown, random_state=seed, device=device
    )
    with collecting_warnings() as warnings:
        options = ReadOptions(label_column, id_column, text_column, layer)
        domains = read_domains(source, target, setup, options, known, classes)
        delivery.prepare(domains.items, outputs.folder if outputs else None)
        fitted = fit_round(domains, setup, _given_labels(target_labels, domains, setup, model_given))

    model, ids, target_rows = fitted.model, domains.items.ids, domains.target
    if (outputs or sort_into) and is_main_process():
        labelled_ids = ids[np.sort(target_rows.positions[fitted.taught])].tolist()
        predictions = predictions_table(ids, target_rows.positions, fitted.decisions)
        if outputs:
            origin = fitted.source, domains.is_stand_in, domains.from_classifier
            run = Run(model, *origin, target_rows, predictions, labelled_ids, warnings, arguments)
            run.write(outputs, report, delivery)
        delivery.deliver(predictions)
    return model


def _given_labels(target_labels: Any, domains: Domains, setup: Setup, model_given: Any) -> Array:
    """A label, or ``None``, for each of the rows of ``domains.target``."""
    if target_labels is None or (isinstance(target_labels, list) and not target_labels):
        return np.full(len(domains.target.positions), None)
    ids, names = domains.items.ids, dict.fromkeys(labels_of(domains.source.dataset).tolist())
    names |= dict.fromkeys(domains.past.classes.tolist() if domains.past else ())
    truths = read_target_labels(target_labels, len(ids), domains.options)
    labels = target_labels_for(ids, truths, domains.options, names, setup.method.unknown_label)
    is_unlabelled = np.ma.getmaskarray(labels).copy()
    if domains.past:
        is_unlabelled[domains.target.positions] &= is_missing(domains.past.given)
    for truth in truths:
        check_review(truth, model_given, domains.items, ids[is_unlabelled])
    if len(lost := np.setdiff1d(np.flatnonzero(~np.ma.getmaskarray(labels)), domains.target.positions)):
        warn(f"The labels of {listing(ids[lost])} are not used, since those items cannot be read.")
    return np.where(np.ma.getmaskarray(labels), np.array(None), np.ma.getdata(labels))[domains.target.positions]
