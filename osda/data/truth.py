"""Labels from a separate file or folder, matched to items by id."""

import os
import re
from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from osda.core.arrays import Array
from osda.core.errors import InputError, listing, note, warn
from osda.core.labels import is_missing, label_key, merge_spellings
from osda.core.typed_names import TypedNames
from osda.data.cells import to_text
from osda.data.class_numbers import in_source_terms
from osda.data.dataset import Dataset, ReadOptions, labels_of, row_numbers
from osda.data.ids import find_ids, id_keys
from osda.data.image_tables import column_of_paths
from osda.data.images import is_image_name
from osda.data.loader import read
from osda.data.review import as_review


def read_truth(truth: Any, options: ReadOptions) -> Dataset:
    """Any labelled input. ``options`` name the columns that it may have; a review has its own."""
    dataset = read(truth, "truth", options)
    if isinstance(truth, dict):
        return replace(dataset, options=replace(dataset.options, id_column="id"))
    if isinstance(truth, Dataset):
        return dataset
    return as_review(dataset, lambda own: read(truth, "truth", own)) or dataset


def has_ids(truth: Dataset) -> bool:
    return truth.options.id_column is not None or not np.array_equal(truth.ids, row_numbers(len(truth)))


def read_target_labels(given: Any, n_items: int, options: ReadOptions) -> list[Dataset]:
    """One labelled input, or a list of files or data frames."""
    # Any other list holds a label for each item.
    are_several = isinstance(given, list) and (len(given) != n_items or all(map(_is_file_or_frame, given)))
    are_several = are_several and all(isinstance(each, str) or _is_file_or_frame(each) for each in given)
    return [read_truth(each, options) for each in (given if are_several else [given])]


def target_labels_for(
    ids: Array, truths: list[Dataset], options: ReadOptions, classes: Any, unknown_label: Any
) -> Array:
    """``y_target``, masked where there is no label."""
    unknown_label = "unknown" if unknown_label is None else unknown_label
    labels, origins = np.full((2, len(ids)), None, dtype=object)
    for truth in truths:
        own = labels_for(ids, truth, options, classes)
        rows = np.flatnonzero(~is_missing(own))
        names = TypedNames.of(np.concatenate([labels[rows], own[rows]]), classes, unknown_label).labels
        before, meant = np.split(names, 2)
        if len(clashes := rows[~is_missing(before) & (before != meant)]):
            raise InputError(
                f"{origins[clashes[0]]} and {truth.name} give the ids {listing(ids[clashes])} different labels. "
                "Keep one label for each."
            )
        labels[rows], origins[rows] = own[rows], truth.name
    if all(isinstance(name, str) for name in classes):  # beside the folders "0" to "5", a new 6 is a name too
        rows = np.flatnonzero(~is_missing(labels))
        labels[rows] = [label if isinstance(label, str | bool) else label_key(label) for label in labels[rows]]
    TypedNames.of(labels, classes, unknown_label).refuse_slips(" and ".join(truth.name for truth in truths), ids)
    return np.ma.masked_array(labels, is_missing(labels))


def _is_file_or_frame(given: Any) -> bool:
    if isinstance(given, str):
        return os.path.isfile(given)  # noqa: PTH113 (Path raises for a label that is too long for a name)
    return isinstance(given, pd.DataFrame | dict | PathLike)


def labels_for(ids: Array, truth: Any, options: ReadOptions, classes: Any = ()) -> Array:
    """The label that ``truth`` gives each id, or ``None``. ``options`` and ``classes`` are the source's."""
    dataset = read_truth(truth, options)
    if is_missing(labels_of(dataset)).all():
        raise InputError(f"{dataset.name} has no labels filled in. Write each item's class, or unknown, under label.")
    dataset = in_source_terms(dataset, classes, options.class_numbers)
    if all(is_image_name(str(name)) for name in ids[:20]) and not is_image_name(str(dataset.ids[0])):
        dataset = (
            replace(dataset, ids=to_text(dataset.items[paths])) if (paths := column_of_paths(dataset)) else dataset
        )
    labels, labelled = np.full(len(dataset), None, dtype=object), ~is_missing(labels_of(dataset))
    labels[labelled] = merge_spellings(labels_of(dataset)[labelled])
    if np.array_equal(dataset.ids, ids):
        return labels
    if not has_ids(dataset):
        if len(dataset) != len(ids):
            raise InputError(
                f"{dataset.name} has {len(dataset):,} rows and no ids, but there are {len(ids):,} items. "
                "Give it a header and a row per item, or an id column (--id-column)."
            )
        return labels
    return _by_id(ids, dataset, labels)


def _by_id(ids: Array, truth: Dataset, labels: Array) -> Array:
    ours, theirs = id_keys(ids), id_keys(truth.ids)
    _check_ids(truth, ours, theirs)
    pairs = pd.DataFrame({"id": theirs, "label": labels}).dropna().drop_duplicates()
    if (repeated := pairs["id"].duplicated()).any():
        raise InputError(
            f"{truth.name} gives the ids {listing(pairs['id'][repeated].unique())} more than one label. "
            "Keep one row for each."
        )
    theirs = pairs["id"].to_numpy(object)
    rows = find_ids(ours, theirs, truth.name)
    if (rows < 0).all() and np.array_equal(ours, row_numbers(len(truth))):
        note(f"The items have no ids, so the rows of {truth.name} are taken in order.")
        return labels
    strays = np.delete(theirs, rows[rows >= 0])
    hint = ""
    if any(re.fullmatch(r"\d[.,]\d+E\+\d+|\d{15}0+|\d\d?-[A-Z][a-z]{2}|.* 00:00:00", name) for name in strays[:20]):
        hint = " A spreadsheet may have made dates or rounded numbers of them: import the column as text."
    if (rows < 0).all():
        raise InputError(
            f"No id in {truth.name} ({listing(theirs[:2])}) matches an item's ({listing(ids[:2])}). "
            f"Check that it describes this target, or name its ids with --id-column.{hint}"
        )
    if len(strays):
        warn(f"{truth.name}: no item has the id {listing(strays)}, so {len(strays):,} label(s) are not used.{hint}")
    return np.where(rows < 0, np.array(None), pairs["label"].to_numpy(object)[rows])


def _check_ids(truth: Dataset, ours: Array, theirs: Array) -> None:
    if truth.options.id_column in set(ours) - set(theirs):
        raise InputError(f"{truth.name} has no header. Add a first row that says id,label.")
    numbers = row_numbers(len(ours) + 1) if len(ours) == len(theirs) else ours[:0]
    if len(numbers) and set(theirs) == set(numbers[1:]) and set(ours) == set(numbers[:-1]):
        raise InputError(
            f"{truth.name} numbers the items from 1, but items with no ids are numbered from 0. "
            "Renumber it, or drop its id column."
        )
