"""Labelled items, recognised by their own content.

A method knows them by their features, but the last digits of a network's features depend on the batch and the device.
"""

import copy
from typing import Any

import numpy as np

from osda.backbones.encoders import Encoded, Encoder, TableEncoder
from osda.backbones.row_encoders import OwnEncoder, unreduced
from osda.contract.estimator import OpenSetEstimator
from osda.contract.given_labels import GivenLabels, row_digests
from osda.core.arrays import Array
from osda.core.labels import match
from osda.data.cells import to_text


def remember_items(method: OpenSetEstimator, encoder: Encoder, target: Encoded, rows: Array) -> None:
    """Just after a fit in which these ``rows`` of the target had labels."""
    if len(rows) and (contents := contents_of(encoder, target)) is not None:
        codes = match(method.labels_given_to(target.X[rows]), method.labels_)
        rows, codes = rows[codes >= 0], codes[codes >= 0]
        if len(rows):
            method.given_items_ = GivenLabels.of(row_digests(contents, rows), codes, method.labels_)


def recognising(method: OpenSetEstimator, encoder: Encoder, encoded: Encoded) -> OpenSetEstimator:
    """``method``, or a copy that also knows the features which its labelled items have this time."""
    given = getattr(method, "given_items_", None)
    if given is None or (contents := contents_of(encoder, encoded)) is None:
        return method
    codes = given.codes(contents, method.classes_)
    if not len(rows := np.flatnonzero(codes >= 0)):
        return method
    aware = copy.copy(method)
    aware._remember_labels(encoded.X[rows], codes[rows])
    aware.keep_labels_of(method)
    return aware


def labels_given_before(method: OpenSetEstimator, encoder: Encoder, encoded: Encoded) -> Array:
    """The label that ``method`` was given for each item, or ``None``."""
    labels = np.full(len(encoded.positions), None)
    if hasattr(method, "given_labels_") and not method.raw_input:
        labels = method.labels_given_to(encoded.X)
    if (given := getattr(method, "given_items_", None)) and (contents := contents_of(encoder, encoded)) is not None:
        codes = given.codes(contents, method.classes_)
        labels[codes >= 0] = method.labels_[codes[codes >= 0]].tolist()
    return labels


def contents_of(encoder: Encoder, encoded: Encoded) -> Any:
    """``None`` for items that pass through no network, whose features are the same every time."""
    encoder, items = unreduced(encoder), encoded.dataset.items
    if isinstance(encoder, TableEncoder) and encoder.backbone:
        return list(zip(*(to_text(items[name]) for name in encoder.columns), strict=True))
    is_own_array = isinstance(encoder, OwnEncoder) and isinstance(items, np.ndarray)
    return items if is_own_array or encoded.dataset.kind == "images" else None
