"""The arguments of ``fit``, checked and coded once for every method."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import column_or_1d

from osda.core.arrays import Array
from osda.core.errors import InputError, listing, note, warn
from osda.core.labels import append_labels, as_labels, default_unknown_label, is_missing, marked_unlabelled, match
from osda.core.typed_names import TypedNames

UNLABELLED = -1


@dataclass(frozen=True)
class TrainingData:
    """What ``_fit`` learns from. The arrays may be the caller's own: never write to them.

    Rows are float32 or float64 features or, for a method that takes raw items, a lazy set of them.

    Attributes
    ----------
    X, y
        Labelled rows of the known classes and their codes, 0 to ``n_classes - 1``. The first ``n_source``
        come from the source, the rest are the target rows that ``y_target`` labels.
    X_unknown
        Examples of unknowns: the classes named in ``source_unknown``, then target rows labelled unknown. May be empty.
    X_target, y_target
        The whole target, which may be empty for a recognizer, and per row a class code, ``n_classes`` for
        unknown, or ``UNLABELLED``.
    rng
        The source of all randomness.
    """

    X: Array
    y: Array
    n_classes: int
    n_source: int
    X_unknown: Array
    X_target: Array
    y_target: Array
    rng: np.random.Generator

    @classmethod
    def assemble(
        cls, X: Any, y: Array, X_target: Any, y_target: Array, n_classes: int, rng: np.random.Generator
    ) -> "TrainingData":
        known, told = ((codes != UNLABELLED) & (codes < n_classes) for codes in (y, y_target))
        return cls(
            X=_stack(X, known, X_target, told),
            y=np.concatenate([y[known], y_target[told]]),
            n_classes=n_classes,
            n_source=int(known.sum()),
            X_unknown=_stack(X, y == n_classes, X_target, y_target == n_classes),
            X_target=X_target,
            y_target=y_target,
            rng=rng,
        )


def _stack(first: Any, first_rows: Array, second: Any, second_rows: Array) -> Any:
    chosen = first if first_rows.all() else first[first_rows]
    if not second_rows.any():
        return chosen
    extra = second[second_rows]
    return np.concatenate([chosen, extra]) if isinstance(chosen, np.ndarray) else chosen + extra


@dataclass(frozen=True)
class CodedLabels:
    classes: Array
    unknown_label: Any
    y: Array
    y_target: Array


def code_labels(
    y: Any, y_target: Any, n_source: int, n_target: int, source_unknown: Sequence[Any] | None, unknown_label: Any
) -> CodedLabels:
    """Find the known classes, and give each source and target row its code."""
    y = one_per_row(y, n_source, "y", "X")
    missing = is_missing(y)
    if missing.any() and not missing.all():
        warn(f"{missing.sum():,} source rows have no label and are left out.")
    names = _class_names(y[~missing])
    classes = names[~_named_unknown(names, source_unknown)]
    if not len(classes):
        raise InputError("The source has no labelled rows of a known class.")
    if unknown_label is None:
        unknown_label = default_unknown_label(classes)
    if match(classes, [unknown_label]).max() == 0:
        raise InputError(
            f"The unknown label {unknown_label!r} is also a source class. If its rows are examples of unknowns, name "
            f"it in source_unknown (--source-unknown); if not, choose another unknown_label (--set unknown_label=NAME)."
        )

    target_codes = np.full(n_target, UNLABELLED)
    if y_target is not None:
        labels = one_per_row(y_target, n_target, "y_target", "X_target")
        if (unlabelled := marked_unlabelled(y_target)) is None:  # scikit-learn's convention
            unlabelled = (match(labels, [unknown_label, -1]) >= 0) & (match(labels, names) < 0)
        told = TypedNames.of(np.where(unlabelled, np.array(None), labels), names.tolist(), unknown_label)
        told.refuse_slips("y_target")
        told.warn_of_respellings()
        told.warn_of_likenesses()
        if new := _class_names(np.array(list(told.new), dtype=object)).tolist():
            note(f"The labels add the classes {listing(new)}.")
        classes = append_labels(classes, new)
        target_codes[~unlabelled] = _codes(told.labels[~unlabelled], classes)
    return CodedLabels(classes, unknown_label, np.where(missing, UNLABELLED, _codes(y, classes)), target_codes)


def _codes(labels: Array, classes: Array) -> Array:
    positions = match(labels, classes)
    return np.where(positions < 0, len(classes), positions)


def one_per_row(labels: Any, n_rows: int, name: str, rows_name: str) -> Array:
    if labels is None:
        raise InputError("This method requires y to be passed, but the target y is None: give each source row a label.")
    column = as_labels(labels)
    if column.ndim != 1:
        column = column_or_1d(column, warn=True)
    if len(column) != n_rows:
        raise InputError(f"{name} has {len(column):,} labels, but {rows_name} has {n_rows:,} rows.")
    return column


def _class_names(labels: Array) -> Array:
    distinct = pd.unique(labels)
    fractions = [label for label in distinct if isinstance(label, float | np.floating) and not label.is_integer()]
    if fractions:
        raise InputError(
            f"Unknown label type: continuous. Labels such as {listing(fractions, 3)} are measurements, not classes."
        )
    if len({isinstance(label, str) for label in distinct}) > 1:
        return np.array(sorted(distinct, key=str), dtype=object)
    return np.sort(distinct).astype(labels.dtype)


def _named_unknown(names: Array, source_unknown: Sequence[Any] | None) -> Array:
    wanted = as_labels([] if source_unknown is None else np.atleast_1d(source_unknown).tolist())
    if (absent := match(wanted, names) < 0).any():
        raise InputError(
            f"source_unknown names {listing(wanted[absent])}, which the source lacks. It has {listing(names)}."
        )
    named: Array = match(names, wanted) >= 0
    return named
