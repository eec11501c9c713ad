"""Scoring a run, or a file of predictions, against the truth."""

import zipfile
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from osda.core.arrays import Array
from osda.core.errors import InputError, listing, note, warn
from osda.core.labels import is_missing, match
from osda.core.storage import run_folder
from osda.core.storage.outputs import OutputFile, Outputs
from osda.core.typed_names import TypedNames
from osda.data.columns import locate
from osda.data.dataset import Dataset, ReadOptions, labels_of
from osda.data.predictions import labels_at, read_predictions
from osda.data.review import AUDIT, has_own_id, review_reasons, shown_answers
from osda.data.truth import has_ids, labels_for, read_truth
from osda.evaluation.audit import Audit
from osda.evaluation.metrics import Evaluation, evaluate
from osda.evaluation.report.baseline import Baseline, Comparison
from osda.evaluation.row_order import agree_by_chance_alone, truth_rows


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

    If ``truth`` is a filled ``review.csv``, the result is an ``Audit``: the scores of its audit rows, with intervals.
    """
    path = Path(run)
    folder, file = (path, path / run_folder.PREDICTIONS) if path.is_dir() else (path.parent, path)
    is_run = path.is_dir() or (path.name == run_folder.PREDICTIONS and run_folder.holds_run(folder))
    with run_folder.reading_run(folder) if is_run else nullcontext() as summary:
        predictions = read_predictions(file)
        if known is None:
            known = summary["known_classes"] if summary else _mentioned_classes(predictions, path)
        usual = summary["columns"] if summary else {}
        dataset = _read_truth(truth, label_column, id_column, usual)
        is_review, outputs = review_reasons(dataset) is not None, None
        has_report = summary and run_folder.REPORT in summary["files"] and (folder / run_folder.REPORT).exists()
        if report and has_report:
            outputs = run_folder.run_outputs(folder, [truth], force)
            outputs.check([run_folder.REPORT], "pass --no-report")
        naming = ReadOptions(class_numbers=usual.get("class_numbers"))
        is_taught = predictions["id"].isin(summary["target"]["labelled_ids"] if summary else []).to_numpy()
        if is_review:
            labels = _audit_labels(predictions["id"].to_numpy(object), dataset, known, naming)
            _check_untaught(predictions[~is_missing(labels) & ~is_taught], dataset, file, summary)
            _check_same_target(predictions[~is_taught], dataset, file, known)
        else:
            labels = _true_labels(predictions, file, dataset, known, naming)
        labels[is_taught] = None
        if is_taught.all():
            raise InputError(f"Every item of {path} was given its label, so none is left to score.")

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
        if is_review:
            could_be_drawn = has_own_id(predictions) & ~is_taught & ~is_missing(predictions["label"].to_numpy(object))
            result = Audit.of(result, max(int(could_be_drawn.sum()), result.n_items))
        if outputs and summary:
            _add_to_report(outputs, summary, result, _score_baseline(folder, summary, predictions, score))
    return result


def _read_truth(truth: Any, label_column: str | None, id_column: str | None, usual: dict[str, Any]) -> Dataset:
    """The truth need not have the run's ``usual`` columns, but it must have those that the user names."""
    options = ReadOptions(label_column or usual.get("label_column"), id_column or usual.get("id_column"))
    dataset = read_truth(truth, options)
    used = [name for name in (dataset.options.label_column, dataset.options.id_column) if name]
    has_names = dataset.kind == "table" or dataset.name.lower().endswith((".npz", ".mat", ".h5ad"))
    for flag, name in (("--label-column", label_column), ("--id-column", id_column)):
        if name and has_names and not locate([name], used)[0]:
            raise InputError(f"{dataset.name} has no column {name!r} for {flag}.")
    return dataset


def _true_labels(
    predictions: pd.DataFrame, file: Path, truth: Dataset, known: Sequence[Any], naming: ReadOptions
) -> Array:
    ids = predictions["id"].to_numpy(object)
    names = TypedNames.of(labels_for(ids, truth, naming, known), known)
    names.warn_of_respellings()
    names.warn_of_slips()
    labels = names.labels
    if not has_ids(truth) and not _is_as_written(file):
        if (rows := truth_rows(predictions, labels, known)) is None:
            raise InputError(
                f"{truth.name} has no ids, so its rows must be in the order of {file}, which looks sorted or shuffled. "
                f"Give {truth.name} an id column, or score the predictions as they were written."
            )
        labels = labels[rows]
    if (unlabelled := is_missing(labels)).any():
        warn(f"{unlabelled.sum():,} item(s) have no true label and are left out: {listing(ids[unlabelled], 3)}.")
    if (match(labels, known) < 0).all():
        warn(f"None of the true labels ({listing(pd.unique(labels), 3)}) is a known class ({listing(known, 3)}).")
    return labels


def _is_as_written(file: Path) -> bool:
    return any(each.is_unchanged(file.name) for each in (Outputs(file.parent), OutputFile(file, [file.suffix.lower()])))


def _audit_labels(ids: Array, review: Dataset, known: Sequence[Any], naming: ReadOptions) -> Array:
    is_audit, is_filled = review_reasons(review) == AUDIT, ~is_missing(labels_of(review))
    if not (is_audit & is_filled).any():
        raise InputError(
            f"{review.name} has no label in a row whose reason is audit. Fill those in: only they are a random sample."
        )
    if n_empty := np.sum(is_audit & ~is_filled):
        warn(
            f"{review.name}: {n_empty} audit row(s) have no label. If those are the hard ones, the scores are too high."
        )
    # The marks of new names may be in any row.
    names = TypedNames.of(labels_of(review), known)
    names.refuse_slips(review.name, review.ids, among_new=False)
    names.warn_of_respellings()
    return labels_for(ids, replace(review, labels=np.where(is_audit, names.labels, np.array(None))), naming, known)


def _check_untaught(audited: pd.DataFrame, review: Dataset, file: Path, summary: dict[str, Any] | None) -> None:
    """``audited`` holds the predictions that have an audit label and are not on record as having taught the model."""
    if summary and not len(audited):
        raise InputError(
            f"Every filled audit row of {review.name} taught this run, so none can score it. Fill in the audit rows "
            f"of {file.parent / (run_folder.review_name(summary) or run_folder.REVIEW)}, a fresh sample, or score "
            "the run that had no such labels."
        )
    if not summary and "confidence" in audited and (audited["confidence"] == 1).all():
        raise InputError(
            f"{file} is sure of every audit row, as a model is of the rows that taught it. Score the run folder, "
            "which knows those rows."
        )
    if not summary:
        warn(f"{file} does not say which rows taught its model. If any in {review.name} did, score the run folder.")


def _check_same_target(predictions: pd.DataFrame, review: Dataset, file: Path, known: Sequence[Any]) -> None:
    """A filled review outlives its run, and the ids of two targets may be the same row numbers."""
    shown = shown_answers(review)
    if shown is not None and agree_by_chance_alone(shown, labels_at(predictions, review.ids), known):
        raise InputError(
            f"{review.name} seems to be of another target: its column 'predicted' has nothing to do with {file}. "
            "Fill in this run's review or, if the items are the same, delete that column."
        )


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
    from osda.evaluation.report.scores import with_scores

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
