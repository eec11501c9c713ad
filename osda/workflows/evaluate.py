"""Scoring a run, or a file of predictions, against the truth."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from osda.data.dataset import ReadOptions
from osda.data.truth import labels_for
from osda.errors import InputError, listing, warn
from osda.evaluation.metrics import Evaluation, evaluate
from osda.labels import is_missing, match
from osda.storage import run_folder
from osda.storage.predictions import read_predictions


def evaluate_run(
    run: str | PathLike[str],
    truth: Any,
    *,
    known: Sequence[Any] | None = None,
    ignore: Sequence[Any] = (),
    label_column: str | None = None,
    id_column: str | None = None,
) -> Evaluation:
    """Score a run folder or a predictions file. ``truth`` is a class-folder tree, an ``.npz`` or a table.

    ``known`` defaults to the run's classes or, for a lone file, to those that it mentions.
    """
    path = Path(run)
    summary = _summary_of(path)
    predictions = read_predictions(path / run_folder.PREDICTIONS if path.is_dir() else path)
    if known is None:
        known = summary["known_classes"] if summary else _mentioned_classes(predictions, path)
    ids = predictions["id"].to_numpy(dtype=object)
    columns = summary["columns"] if summary else {}
    options = ReadOptions(label_column or columns.get("label_column"), id_column or columns.get("id_column"))
    labels = labels_for(ids, truth, options)
    if (unlabelled := is_missing(labels)).any():
        warn(f"{unlabelled.sum():,} item(s) have no true label and are left out: {listing(ids[unlabelled], 3)}.")
    if (match(labels, known) < 0).all():
        warn(f"None of the true labels ({listing(pd.unique(labels), 3)}) is a known class ({listing(known, 3)}).")
    if summary:
        labels[predictions["id"].isin(summary["target"]["labelled_ids"])] = None
    return evaluate(
        labels,
        predictions["label"],
        known,
        unknown_score=predictions.get("unknown_score"),
        nearest_class=predictions.get("nearest_class"),
        ignore=ignore,
    )


def _summary_of(path: Path) -> dict[str, Any] | None:
    if path.is_dir():
        return run_folder.read_summary(path)
    if path.name == run_folder.PREDICTIONS and run_folder.holds_run(path.parent):
        return run_folder.read_summary(path.parent)
    return None


def _mentioned_classes(predictions: pd.DataFrame, path: Path) -> list[str]:
    if "nearest_class" not in predictions:
        raise InputError(f"{path} does not say which classes are known. List them with --known.")
    classes = sorted(predictions["nearest_class"].dropna().unique())
    warn(f"Taking the {len(classes)} classes that {path} mentions as the known ones. If there are more, pass --known.")
    return classes
