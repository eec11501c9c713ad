"""Labels from a separate file or folder, matched to items by id."""

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from osda.arrays import Array
from osda.data.dataset import ReadOptions, row_numbers
from osda.data.loader import read
from osda.errors import InputError, listing


def labels_for(ids: Array, truth: Any, options: ReadOptions) -> Array:
    """The label that ``truth`` gives each id, or ``None``."""
    dataset = read(truth, "truth", options)
    assert dataset.labels is not None
    if np.array_equal(dataset.ids, ids):
        return dataset.labels.astype(object)
    if np.array_equal(dataset.ids, row_numbers(len(dataset))) and dataset.options.id_column is None:
        if len(dataset) != len(ids):
            raise InputError(
                f"{dataset.name} has {len(dataset):,} rows and no ids, but there are {len(ids):,} items. "
                "Give it a row per item, or an id column."
            )
        return dataset.labels.astype(object)
    if repeated := [name for name, count in Counter(dataset.ids).items() if count > 1]:
        raise InputError(f"{dataset.name} gives the ids {listing(repeated)} more than once. Keep one row for each.")
    rows = pd.Index(dataset.ids).get_indexer(ids)
    if (rows < 0).any():
        rows = np.where(rows < 0, _by_path_ending(ids, dataset.ids), rows)
    if (rows < 0).all():
        raise InputError(
            f"No id in {dataset.name} ({listing(dataset.ids, 2)}) matches an item's ({listing(ids, 2)}). "
            "Check that it describes this target."
        )
    labels: Array = dataset.labels.astype(object)[rows]
    labels[rows < 0] = None
    return labels


def _by_path_ending(ids: Array, truth_ids: Array) -> Array:
    """Match ``a.jpg`` with ``cat/a.jpg``: by the longest ending of the path that is unique on both sides."""
    ours, theirs = _endings(ids), _endings(truth_ids)
    rows = np.full(len(ids), -1)
    for ending in sorted(ours.keys() & theirs.keys(), key=len):
        if len(ours[ending]) == len(theirs[ending]) == 1:
            rows[ours[ending][0]] = theirs[ending][0]
    return rows


def _endings(ids: Array) -> dict[str, list[int]]:
    rows: dict[str, list[int]] = {}
    for row, name in enumerate(ids):
        parts = name.replace("\\", "/").split("/")
        for start in range(len(parts)):
            rows.setdefault("/".join(parts[start:]), []).append(row)
    return rows
