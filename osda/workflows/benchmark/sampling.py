"""The rows that one run sees. They depend on the protocol and the seed, never on the method."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from osda.core.arrays import Array
from osda.core.errors import InputError
from osda.core.labels import match
from osda.data.dataset import Dataset, labels_of
from osda.data.protocols import Protocol, Split, Task


@dataclass(frozen=True)
class Sample:
    """Shuffled rows with their true labels. ``is_told`` marks the target rows whose label the method is given."""

    source: Dataset
    target: Dataset
    is_told: Array
    test: Dataset | None


def draw_sample(
    protocol: Protocol, task: Task, split: Split, openness: float | None, domains: Mapping[str, Dataset], seed: int
) -> Sample:
    """A domain that plays several parts gives each of them different rows."""
    rng = np.random.default_rng(seed)
    free = {name: rng.permutation(len(domains[name])) for name in dict.fromkeys(task.domains)}
    n_missing = round(protocol.missing * len(split.known))
    present = rng.permutation(split.known)[n_missing:].tolist()
    classes = [*present, *(split.unknown or [])]
    kept_share = rng.permutation(np.geomspace(1, 1 / protocol.imbalance, len(classes)))

    def offered(part: int, names: list[str], most: int | None) -> tuple[Array, Array]:
        """The rows of these classes that are still free, and their class codes."""
        domain = task.domains[part]
        codes = match(labels_of(domains[domain])[free[domain]], names)
        rows, codes = free[domain][codes >= 0], codes[codes >= 0]
        fair = _depth(codes) < (1 if most else 1 / task.domains[part:].count(domain))
        return rows[fair], codes[fair]

    def claim(part: int, rows: Array) -> Dataset:
        domain = task.domains[part]
        if not len(rows):
            raise InputError(f"{domains[domain].name} has no rows left for the {('source', 'target', 'test')[part]}.")
        free[domain] = free[domain][~np.isin(free[domain], rows)]
        return domains[domain].take(rng.permutation(rows))

    def open_set(part: int, most: int | None) -> Dataset:
        rows, codes = offered(part, classes, most)
        kept = _depth(codes) < kept_share[codes]
        rows, codes = rows[kept], codes[kept]
        if openness is not None:
            rows = rows[_with_openness(codes, codes >= len(present), openness, most)]
        return claim(part, rows[:most])

    most = protocol.source_rows or protocol.source_rows_per_class
    rows, codes = offered(0, split.in_source, most)
    kept = _rank(codes) < (protocol.source_rows_per_class or len(codes))
    source = claim(0, rows[kept][_evenly(codes[kept], protocol.source_rows)])
    target = open_set(1, protocol.target_rows)
    test = open_set(2, protocol.test_rows) if task.test else None

    codes = match(labels_of(target), split.known)
    is_told = (codes >= 0) & (_rank(codes) < protocol.labelled_per_class)
    copies = rng.permutation(np.tile(np.arange(len(target)), protocol.copies)) if protocol.copies > 1 else None
    if copies is not None:
        target, is_told = target.take(copies), is_told[copies]
    return Sample(source, target, is_told, test)


def _rank(codes: Array) -> Array:
    """How many earlier rows share each row's class."""
    ranks: Array = pd.Series(codes).groupby(codes).cumcount().to_numpy()
    return ranks


def _depth(codes: Array) -> Array:
    """The share of each row's class that comes before it."""
    depth: Array = _rank(codes) / np.bincount(codes)[codes]
    return depth


def _evenly(codes: Array, most: int | None) -> Array:
    """At most so many rows, with the classes in proportion, and each of them once before any twice."""
    return np.argsort(_depth(codes), kind="stable")[:most]


def _with_openness(codes: Array, is_unknown: Array, share: float, most: int | None) -> Array:
    """As many rows as can be had, of which ``share`` are unknown."""
    groups = (np.flatnonzero(is_unknown), share), (np.flatnonzero(~is_unknown), 1 - share)
    total = min(most or len(codes), *(len(rows) / part for rows, part in groups if part))
    if not total:
        raise InputError(f"An openness of {share} needs known and unknown classes in the target.")
    return np.concatenate([rows[_evenly(codes[rows], round(part * total))] for rows, part in groups])
