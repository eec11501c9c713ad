"""Class labels: when two are the same class, and how the unknown label sits among them."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from osda.arrays import Array

_WHOLE_NUMBER = re.compile(r"(-?(?:0|[1-9]\d*))\.0+")


def label_key(label: object) -> str:
    """What two spellings of one class share: ``Cat`` and ``cat ``, or ``1``, ``1.0`` and ``"1"``."""
    text = unicodedata.normalize("NFC", str(label)).strip().casefold()
    whole = _WHOLE_NUMBER.fullmatch(text)
    return whole[1] if whole else text


def as_labels(labels: Any) -> Array:
    """Labels as an array that keeps each one's type: NumPy alone would turn ``[0, "unknown"]`` into text."""
    if isinstance(labels, list | tuple) and len({isinstance(label, str) for label in labels}) > 1:
        return np.array(labels, dtype=object)
    array = np.asarray(labels.detach().cpu() if hasattr(labels, "detach") else labels)
    return np.char.decode(array) if array.dtype.kind == "S" else array


def is_missing(labels: Array) -> Array:
    """Where there is no label: ``None``, NaN or blank text."""
    codes, distinct = pd.factorize(labels)
    blank = np.array([*(not str(label).strip() for label in distinct), True])
    missing: Array = blank[codes]
    return missing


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
