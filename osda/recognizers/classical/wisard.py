"""WiSARD: a weightless network that remembers patterns of bits."""

from dataclasses import dataclass
from math import ceil
from typing import Annotated, ClassVar

import numpy as np
from annotated_types import Ge, Le

from osda.contract.estimator import parameters
from osda.contract.settings import Count, Share
from osda.core.arrays import Array, chunks, sample_rows
from osda.core.scaling import Scaling
from osda.recognizers.parts.calibration import KEEP, MOST_HELD_OUT, class_thresholds, out_of_fold
from osda.recognizers.parts.incremental import IncrementalRecognizer
from osda.recognizers.parts.recognizer import RawScores


@parameters
class WiSARD(IncrementalRecognizer):
    """Each class remembers the patterns that its rows show on random tuples of bits.

    Cardoso, Gama and França, "Weightless Neural Networks for Open Set Recognition". Features become thermometer codes
    over the range of the first rows. A class scores the share of tuples whose pattern it has seen.

    Parameters
    ----------
    bits : int, optional
        The levels of a feature's thermometer. By default 8, or enough for 512 bits in all.
    tuple_size : int
        The bits in a tuple. More make a class stricter.
    per_class : bool
        Give each class its own threshold, from its out-of-fold scores.
    """

    # The patterns are pieces of the rows, and the levels give each column's least and greatest value.
    keeps_source_rows: ClassVar[bool] = True
    one_unit_scaling: ClassVar[Scaling] = "unit"

    keep: Share = KEEP
    bits: Count | None = None
    tuple_size: Annotated[int, Ge(1), Le(32)] = 12
    per_class: bool = False

    def _tune(self, X: Array, y: Array, rng: np.random.Generator) -> None:
        bits = self.bits or max(8, ceil(512 / X.shape[1]))
        levels = np.linspace(X.min(axis=0), X.max(axis=0), bits + 2, axis=1)[:, 1:-1]
        order, padding = rng.permutation(levels.size), (0, -levels.size % self.tuple_size)
        # Bit by bit of each tuple: the column it reads, and the level above which it is on.
        self.columns_ = np.pad(order // bits, padding).reshape(-1, self.tuple_size).T
        self.levels_ = np.pad(levels.ravel()[order], padding, constant_values=np.inf).reshape(-1, self.tuple_size).T

    def _start(self, n_features: int) -> None:
        self.memory_ = PatternMemory.empty()
        self.offsets_: Array = np.zeros(0)

    def _extend(self, X: Array, y: Array, rng: np.random.Generator) -> None:
        patterns = np.vstack([self._patterns(X[block]) for block in chunks(len(X), 512)])
        for block in chunks(len(X), 8192):  # adding sorts the patterns, which takes several times their memory
            self.memory_ = self.memory_.add(patterns[block], y[block])
        n_old = len(self.offsets_)
        new = y >= n_old
        if new.any():
            self.offsets_ = np.append(self.offsets_, self._class_offsets(patterns[new], y[new] - n_old, rng))

    def _class_offsets(self, patterns: Array, y: Array, rng: np.random.Generator) -> Array:
        """The unknown score that each of some new classes should tolerate. It rests on that class's rows alone."""
        n_classes = y.max() + 1
        if not self.per_class:
            return np.zeros(n_classes)
        if len(self.offsets_) and len(y) == n_classes:  # single rows have nothing to hold out
            return np.full(n_classes, self.offsets_.mean())
        scores, codes = out_of_fold(
            lambda fitted, tested: PatternMemory.empty().add(patterns[fitted], y[fitted]).match(patterns[tested]),
            y,
            rng,
        )
        return class_thresholds(-scores[np.arange(len(codes)), codes], codes, n_classes, self.keep)

    def _patterns(self, X: Array) -> Array:
        """For each row and tuple, a key that holds the tuple's number and its bits."""
        keys = np.tile(np.arange(self.columns_.shape[1], dtype=np.int64), (len(X), 1))
        for columns, levels in zip(self.columns_, self.levels_, strict=True):
            keys <<= 1
            keys += X.take(columns, axis=1) > levels
        return keys

    def _raw_scores(self, X: Array) -> RawScores:
        return self._scores_of(self.memory_.match(self._patterns(X)))

    def _scores_of(self, shares: Array) -> RawScores:
        return RawScores(shares, -shares.max(axis=1) - self.offsets_[shares.argmax(axis=1)])

    def _held_out_scores(self, X: Array, y: Array, rng: np.random.Generator) -> tuple[RawScores, Array]:
        """Each row is left out alone. Without a whole fifth the memory matches less, and the threshold is too lax."""
        tested = sample_rows(len(y), MOST_HELD_OUT, rng)
        shares = self._raw_scores_in_chunks(X[tested]).classes
        for code in np.intersect1d(y[tested], np.flatnonzero(np.bincount(y) > 1)):
            keys, counts = np.unique(self._patterns(X[y == code]), return_counts=True)
            own = y[tested] == code
            shares[own, code] = np.mean(counts[np.searchsorted(keys, self._patterns(X[tested[own]]))] > 1, axis=1)
        return self._scores_of(shares), y[tested]


@dataclass(frozen=True)
class PatternMemory:
    """The sorted keys seen so far and, for each, a packed bit per class that has seen it."""

    keys: Array
    seen_by: Array
    n_classes: int

    @classmethod
    def empty(cls) -> "PatternMemory":
        return cls(np.zeros(0, dtype=np.int64), np.zeros((0, 0), dtype=np.uint8), 0)

    def add(self, patterns: Array, y: Array) -> "PatternMemory":
        n_classes, n_old = max(self.n_classes, int(y.max()) + 1), len(self.keys)
        keys, places = np.unique(np.append(self.keys, patterns), return_inverse=True)
        seen_by = np.zeros((len(keys), ceil(n_classes / 8)), dtype=np.uint8)
        seen_by[places[:n_old], : self.seen_by.shape[1]] = self.seen_by
        for code in np.unique(y).tolist():
            seen_by[places[n_old:].reshape(patterns.shape)[y == code], code // 8] |= 128 >> code % 8
        return PatternMemory(keys, seen_by, n_classes)

    def match(self, patterns: Array) -> Array:
        """For each row and class, the share of the row's patterns that the class has seen."""
        by_tuple = patterns.T  # so that successive searches stay in one part of the keys
        places = np.minimum(np.searchsorted(self.keys, by_tuple), len(self.keys) - 1)
        hits = self.seen_by[places] * (self.keys[places] == by_tuple)[..., None]
        shares: Array = np.unpackbits(hits, axis=2, count=self.n_classes).sum(axis=0, dtype=np.int32) / len(by_tuple)
        return shares
