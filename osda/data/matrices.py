"""Lining up the columns of arrays: by name, by svmlight's numbers, or else by position."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from osda.core.arrays import Array, dense
from osda.core.errors import InputError, listing, warn
from osda.data.columns import in_order, locate
from osda.data.dataset import Dataset
from osda.data.limits import check_dense_size


def is_named(columns: Array | None) -> bool:
    return columns is not None and columns.dtype.kind in "OU"


def common_columns(datasets: Sequence[Dataset]) -> Array | None:
    """The names that all share, or the numbers that any uses. ``None`` if columns can only match by position."""
    first, *others = datasets
    each = [dataset.columns for dataset in datasets if dataset.columns is not None]
    if len(each) < len(datasets) or len(set(map(is_named, each))) > 1:
        return None
    if not is_named(each[0]):
        return np.unique(np.concatenate(each))
    shared = in_order(each[0])
    for other, columns in zip(others, each[1:], strict=True):
        shared = [name for name, found in zip(shared, locate(shared, columns), strict=True) if found]
        if not shared:
            raise InputError(
                f"{first.name} ({listing(each[0], 3)}) and {other.name} ({listing(columns, 3)}) share no feature "
                "column. Columns match by name."
            )
    if n_alone := sum(len(columns) - len(shared) for columns in each):
        warn(f"{n_alone:,} columns are not in every file. The {len(shared):,} shared ones are used.")
    return np.array(shared, dtype=object)


def select_columns(dataset: Dataset, columns: Array | None, n_columns: int) -> Any:
    """The dataset's matrix with these columns, or with that many if either side has no names or numbers."""
    X, own = dataset.items, dataset.columns
    if columns is None or own is None or is_named(columns) != is_named(own):
        if X.shape[1] != n_columns:
            raise InputError(
                f"{dataset.name} has {X.shape[1]:,} columns, but the source has {n_columns:,}. "
                "Both need the same features."
            )
        return X
    if np.array_equal(own, columns):
        return X
    if is_named(columns):
        found = locate(columns, own)
        if absent := [name for name, match in zip(columns, found, strict=True) if match is None]:
            raise lacking_columns(dataset, absent)
        return X[:, pd.Index(own).get_indexer(found)]
    check_numbering(dataset, columns)
    _, theirs, ours = np.intersect1d(own, columns, assume_unique=True, return_indices=True)
    moves = sparse.csr_array((np.ones(len(ours), dtype=X.dtype), (theirs, ours)), shape=(len(own), len(columns)))
    return (sparse.csr_array(X) if len(columns) > 4 * len(own) else X) @ moves


def check_numbering(dataset: Dataset, columns: Array | None) -> None:
    """Refuse svmlight files of which one counts its features from 0 and the other from 1."""
    own = dataset.columns
    if own is None or columns is None or is_named(own) or is_named(columns) or len(own) != len(columns):
        return
    if len(own) > 1 and {*own[:1], *columns[:1]} == {0, 1} and np.array_equal(own - own[0], columns - columns[0]):
        raise InputError(
            f"{dataset.name} numbers its features from {own[0]}, but the source from {columns[0]}. Save both alike."
        )


def as_table(dataset: Dataset, wanted: Sequence[str]) -> Dataset:
    """An array with named columns as a table of those that are wanted. Anything else stays as it is."""
    if dataset.columns is None or not is_named(dataset.columns):
        return dataset
    names = [name for name in locate(wanted, dataset.columns) if name] or list(dataset.columns[:3])
    check_dense_size(dataset.name, len(dataset), len(names))
    X = dataset.items[:, pd.Index(dataset.columns).get_indexer(names)]
    frame = pd.DataFrame(dense(X), np.arange(1, len(dataset) + 1), names)
    return replace(dataset, items=frame, columns=None)


def lacking_columns(dataset: Dataset, columns: list[str]) -> InputError:
    return InputError(
        f"{dataset.name} lacks the model's columns {listing(columns)}. Add them or, to use only the columns that it "
        "shares with the source, start again from the source's data: `osda adapt SOURCE TARGET`."
    )
