"""The labels that the user gave, remembered by short digests of their rows, so that each stays its row's answer."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from osda.core.arrays import Array
from osda.core.labels import match

_SIEVE_BITS, _HASH_BYTES = 16, 6


@dataclass(frozen=True)
class GivenLabels:
    """A fitted method's ``given_labels_``, which it has only if it was given some.

    It holds no row, and names its labels, so it can pass to the next model that reads the same features::

        told = earlier.labels_given_to(X_target)  # to teach with the rows that have come back
        later.fit(X, y, X_target=X_target, y_target=told)
        later.keep_labels_of(earlier)  # to answer for those that have not

    Attributes
    ----------
    digests : ndarray of uint64
        Distinct and ascending, of rows as ``_score`` takes them.
    labels : ndarray
        One for each digest. Any that is not among a method's classes means unknown.
    """

    digests: Array
    labels: Array

    @classmethod
    def of(cls, digests: Array, codes: Array, labels: Array) -> "GivenLabels":
        """Rows that are alike but labelled differently get their commonest label."""
        votes = pd.DataFrame({"digest": digests, "code": codes}).groupby(["digest", "code"]).size()
        winners = votes.sort_values(ascending=False, kind="stable").index
        distinct, first = np.unique(winners.get_level_values("digest").to_numpy(np.uint64), return_index=True)
        return cls(distinct, labels[winners.get_level_values("code").to_numpy()[first]])

    def over(self, earlier: "GivenLabels") -> "GivenLabels":
        """Both. For a row that each has, this one's label holds."""
        digests, first = np.unique(np.concatenate([self.digests, earlier.digests]), return_index=True)
        return GivenLabels(digests, np.concatenate([self.labels, earlier.labels], dtype=object)[first])

    def codes(self, rows: Any, classes: Array) -> Array:
        """For each row the place of its label in ``classes``, ``len(classes)`` for unknown, or -1 if it has none."""
        codes, candidates = np.full(len(rows), -1), np.arange(len(rows))
        if _are_numbers(rows):
            candidates = np.flatnonzero(np.isin(_sieve(_bits(rows)), self.digests >> np.uint64(8 * _HASH_BYTES)))
        digests = row_digests(rows, candidates)
        places = np.searchsorted(self.digests, digests) % len(self.digests)
        if (is_found := self.digests[places] == digests).any():
            codes[candidates[is_found]] = match(self.labels[places[is_found]], classes) % (len(classes) + 1)
        return codes


def row_digests(rows: Any, wanted: Array) -> Array:
    """64 bits for each wanted row. Those of a row of numbers begin with its sieve."""
    if _are_numbers(rows):
        bits = _bits(rows[wanted])
        digests: Array = _sieve(bits) << np.uint64(8 * _HASH_BYTES) | _hashes(row.tobytes() for row in bits)
        return digests
    if hasattr(rows, "digest"):
        return _hashes(map(rows.digest, wanted.tolist()))
    items = list(rows)
    return _hashes(ascii(items[row]).encode() for row in wanted)


def _are_numbers(rows: Any) -> bool:
    return isinstance(rows, np.ndarray) and rows.dtype.kind in "fiub"


def _bits(rows: Array) -> Array:
    """As float32, so that neither a row's type nor the order of a sum changes them. Adding 0 turns -0 into 0."""
    with np.errstate(over="ignore"):
        values = rows.reshape(len(rows), np.prod(rows.shape[1:], dtype=int)).astype("<f4", order="C")
    values += 0
    return values.view("<u4")


def _sieve(bits: Array) -> Array:
    """A few bits that one pass gives for all rows. They spare nearly every unlabelled row the slower hash."""
    weights = np.frombuffer(hashlib.shake_128(b"osda").digest(4 * bits.shape[1]), "<u4") | np.uint32(1)
    sieve: Array = (np.einsum("ij,j->i", bits, weights) >> (32 - _SIEVE_BITS)).astype(np.uint64)
    return sieve


def _hashes(contents: Iterable[bytes]) -> Array:
    hashes = (hashlib.blake2b(content, digest_size=_HASH_BYTES).digest() for content in contents)
    return np.fromiter(map(int.from_bytes, hashes), np.uint64)
