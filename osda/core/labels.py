"""Class labels: when two are the same class, and how the unknown label sits among them."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from osda.core.arrays import Array
from osda.core.errors import listing, warn

_WHOLE_NUMBER = re.compile(r"\+?(-?(?:0|[1-9][0-9]*))(?:\.0+)?")
_MOST_DIGITS, _MOST_PADDED = 18, 64


def label_key(label: object) -> str:
    """What two spellings of one class share: ``Cat`` and ``cat ``, or ``1``, ``1.0`` and ``"1"``."""
    text = unicodedata.normalize("NFKC", str(label)).strip().casefold()
    whole = _WHOLE_NUMBER.fullmatch(text)
    return whole[1] if whole else text


def as_labels(labels: Any) -> Array:
    """Labels as an array that keeps each one's type and size.

    NumPy alone would turn ``[0, "unknown"]`` into text, and pad every text to the length of the longest.
    """
    if isinstance(labels, list | tuple):
        lengths = [len(label) for label in labels if isinstance(label, str)]
        if lengths and (len(lengths) < len(labels) or max(lengths) > _MOST_PADDED):
            return np.array(labels, dtype=object)
    array = np.asarray(labels.detach().cpu() if hasattr(labels, "detach") else labels)
    array = np.char.decode(array) if array.dtype.kind == "S" else array
    return array.astype(object) if array.dtype.kind == "U" and array.itemsize > 4 * _MOST_PADDED else array


def typed_labels(texts: Sequence[str], codes: Array) -> Array:
    """``texts[codes]`` as integers if every one is written as an integer (``007`` is not), and ``None`` where blank."""
    wholes = [_WHOLE_NUMBER.fullmatch(text) for text in texts]
    values: list[Any] = [text or None for text in texts]
    if all(not text or (whole and len(whole[1]) <= _MOST_DIGITS) for text, whole in zip(texts, wholes, strict=True)):
        values = [int(whole[1]) if whole else None for whole in wholes]
    return _narrowed(np.array(values, dtype=object)[codes])


def merge_spellings(labels: Array) -> Array:
    """Each class under its commonest spelling. Single letters keep their case, as ``a`` and ``A`` may be two glyphs."""
    if labels.dtype.kind not in "OU":
        return labels
    codes, distinct = pd.factorize(labels)
    tidy = np.array([label.strip() if isinstance(label, str) else label for label in distinct.tolist()], dtype=object)
    spellings: dict[str, list[int]] = {}
    for code in np.argsort(-np.bincount(codes), kind="stable"):
        text = str(tidy[code])
        spellings.setdefault(text if len(text) == 1 else label_key(text), []).append(code)
    for group in spellings.values():
        tidy[group] = tidy[group[0]]
    merged = [group for group in spellings.values() if len({str(distinct[code]) for code in group}) > 1]
    if told := [f"{listing(distinct[group])} are one class" for group in merged[:5]]:
        warn(f"The labels {'; '.join(told)}{' (and so on)' if len(merged) > len(told) else ''}.")
    if dotted := [tidy[group[0]] for key, group in spellings.items() if key.endswith(".") and key[:-1] in spellings]:
        warn(f"The labels {listing(dotted)} differ from others only by a full stop, and are classes of their own.")
    if len({isinstance(label, str) for label in tidy}) > 1:
        return typed_labels([str(label) for label in tidy], codes)
    return _narrowed(tidy[codes]) if labels.dtype.kind == "O" else tidy.astype(str)[codes]


def _narrowed(labels: Array) -> Array:
    return labels.astype(np.int64) if pd.api.types.infer_dtype(labels, skipna=False) == "integer" else labels


def is_missing(labels: Array) -> Array:
    """Where there is no label: ``None``, NaN or blank text."""
    codes, distinct = pd.factorize(labels)
    blank = np.array([*(not str(label).strip() for label in distinct), True])
    missing: Array = blank[codes]
    return missing


def marked_unlabelled(y_target: Any) -> Array | None:
    """The rows that are masked or have no label, or ``None`` if ``y_target`` marks rows in neither way."""
    unlabelled: Array = is_missing(as_labels(y_target).ravel())
    if np.ma.isMaskedArray(y_target):
        return unlabelled | np.ma.getmaskarray(y_target).ravel()
    return unlabelled if unlabelled.any() else None


def match(labels: Array, classes: Iterable[object]) -> Array:
    """The position of each label among ``classes``, by name, or -1. An exact spelling wins over a loose one."""
    names = list(classes)
    exact = {str(name): position for position, name in enumerate(names)}
    loose = {label_key(name): position for position, name in enumerate(names)}
    codes, distinct = pd.factorize(labels)
    positions = np.array([*(exact.get(str(label), loose.get(label_key(label), -1)) for label in distinct), -1])
    matched: Array = positions[codes]
    return matched


def default_unknown_label(classes: Array) -> str | int:
    return "unknown" if any(isinstance(label, str) for label in classes) else -1


def append_labels(classes: Array, extra: Iterable[object]) -> Array:
    """``classes`` and then ``extra``, in a dtype wide enough to hold each of them unchanged."""
    labels = [*classes.tolist(), *extra]
    return np.array(labels, dtype=object) if classes.dtype.kind in "Ob" else as_labels(labels)
