"""Scoring a run, or a file of predictions, against the truth."""

import zipfile
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from osda.core.arrays import Array
from osda.core.errors import InputError, listing, note, warn
from osda.core.labels import is_missing, match
from osda.core.storage import run_folder
from osda.core.storage.outputs import Outputs
from osda.data.columns import locate
from osda.data.dataset import Dataset, ReadOptions
from osda.data.loader import read
from osda.data.predictions import read_predictions
from osda.data.truth import labels_for
from osda.evaluation.metrics import Evaluation, evaluate
from osda.evaluation.report.baseline import Baseline, Comparison


def evaluate_run(
    run: str | PathLike[str],
    truth: Any,
    *,
    known: Sequence[Any] | None = None,
    ignore: Sequence[Any] = (),
    label_column: str | None = None,
    id_column: str | None = None,
    report: bool = True,
    force: bool = False,
) -> Evaluation:
    """Score a run folder or a predictions file. ``truth`` is a class-folder tree, an ``.npz`` or a table.

    ``known`` defaults to the run's classes or, for a lone file, to those that it mentions. If a run folder has a
    report, the scores are added to it, unless ``report`` is false. A report that was edited needs ``force``.
    """
    path = Path(run)
    folder, file = (path, path / run_folder.PREDICTIONS) if path.is_dir() else (path.parent, path)
    is_run = path.is_dir() or (path.name == run_folder.PREDICTIONS and run_folder.holds_run(folder))
    with run_folder.reading_run(folder) if is_run else nullcontext() as summary:
        outputs = None
        if report and summary and run_folder.REPORT in summary["files"] and (folder / run_folder.REPORT).exists():
            outputs = run_folder.run_outputs(folder, [truth], force)
            outputs.check([run_folder.REPORT], "pass --no-report")
        predictions = read_predictions(file)
        if known is None:
            known = summary["known_classes"] if summary else _mentioned_classes(predictions, path)
        usual = summary["columns"] if summary else {}
        dataset = _read_truth(truth, label_column, id_column, usual)
        labels = _true_labels(predictions["id"].to_numpy(dtype=object), dataset, known, usual.get("class_numbers"))
        if summary:
            labels[predictions["id"].isin(summary["target"]["labelled_ids"])] = None

        def score(table: pd.DataFrame) -> Evaluation:
            return evaluate(
                labels[table.index],
                table["label"],
                known,
                unknown_score=table.get("unknown_score"),
                nearest_class=table.get("nearest_class"),
                ignore=ignore,
            )

        result = score(predictions)
        if outputs and summary:
            _add_to_report(outputs, summary, result, _score_baseline(folder, summary, predictions, score))
    return result


def _read_truth(truth: Any, label_column: str | None, id_column: str | None, usual: dict[str, Any]) -> Dataset:
    """The truth need not have the run's ``usual`` columns, but it must have those that the user names."""
    options = ReadOptions(label_column or usual.get("label_column"), id_column or usual.get("id_column"))
    dataset = read(truth, "truth", options)
    used = [name for name in (dataset.options.label_column, dataset.options.id_column) if name]
    has_names = dataset.kind == "table" or dataset.name.lower().endswith((".npz", ".mat", ".h5ad"))
    for flag, name in (("--label-column", label_column), ("--id-column", id_column)):
        if name and has_names and not locate([name], used)[0]:
            raise InputError(f"{dataset.name} has no column {name!r} for {flag}.")
    return dataset


def _true_labels(ids: Array, truth: Dataset, known: Sequence[Any], class_numbers: Any) -> Array:
    labels = labels_for(ids, truth, ReadOptions(class_numbers=class_numbers), known)
    if (unlabelled := is_missing(labels)).any():
        warn(f"{unlabelled.sum():,} item(s) have no true label and are left out: {listing(ids[unlabelled], 3)}.")
    if (match(labels, known) < 0).all():
        warn(f"None of the true labels ({listing(pd.unique(labels), 3)}) is a known class ({listing(known, 3)}).")
    return labels


def _score_baseline(
    folder: Path, summary: dict[str, Any], predictions: pd.DataFrame, score: Callable[[pd.DataFrame], Evaluation]
) -> Comparison | None:
    if run_folder.BASELINE not in summary["files"]:
        return None
    try:
        return Baseline.read(folder / run_folder.BASELINE).compare(predictions, summary, score)
    except (OSError, EOFError, ValueError, zipfile.BadZipFile) as error:
        warn(f"The report lacks the source-only baseline, as {folder / run_folder.BASELINE} cannot be scored: {error}")
        return None


def _add_to_report(outputs: Outputs, summary: dict[str, Any], result: Evaluation, compared: Comparison | None) -> None:
    from osda.evaluation.report.page import with_scores

    path = outputs.folder / run_folder.REPORT
    try:
        run_folder.replace_file(outputs, path.name, with_scores(path.read_bytes(), summary, result, compared))
    except (OSError, InputError) as error:
        warn(f"The scores are not added to {path}: {error}")
    else:
        note(f"Added the scores to {path}")


def _mentioned_classes(predictions: pd.DataFrame, path: Path) -> list[str]:
    if "nearest_class" not in predictions:
        raise InputError(f"{path} does not say which classes are known. List them with --known.")
    classes = sorted(predictions["nearest_class"].dropna().unique())
    warn(f"Taking the {len(classes)} classes that {path} mentions as the known ones. If there are more, pass --known.")
    return classes
