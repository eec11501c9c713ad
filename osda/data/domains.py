"""The source and the target of one job."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from osda.arrays import Array
from osda.data.dataset import Dataset, ReadOptions
from osda.data.loader import read
from osda.errors import InputError, listing
from osda.labels import as_labels, is_missing, match


def read_source(source: Any, options: ReadOptions, classes: Sequence[Any] | None = None) -> Dataset:
    """The source, cut down to ``classes`` if they are given. A list is several sources."""
    if isinstance(source, list):
        if len(source) != 1:
            raise InputError("Pass exactly one source.")
        source = source[0]
    dataset = read(source, "source", options)
    if classes is None:
        return dataset
    assert dataset.labels is not None
    present = list(dict.fromkeys(dataset.labels[~is_missing(dataset.labels)]))
    wanted = as_labels(list(classes))
    if (absent := match(wanted, present) < 0).any():
        raise InputError(f"{dataset.name} has no class {listing(wanted[absent])}. It has {listing(present)}.")
    return dataset.take(np.flatnonzero(match(dataset.labels, wanted) >= 0))


def read_target(target: Any, options: ReadOptions) -> Dataset:
    """The target, without any labels that it came with."""
    return replace(read(target, "target", options), labels=None)


def content_order(target: Dataset) -> Array:
    """An order of images that their content alone decides: the order of a folder's files can reveal their classes."""
    return np.argsort([target.items.digest(row) for row in range(len(target))], kind="stable")
