"""Nearest Centroid Class: each class is a union of balls."""

from typing import ClassVar

import numpy as np

from osda.contract.estimator import parameters
from osda.contract.settings import Positive
from osda.core.arrays import Array, class_means, squared_lengths
from osda.recognizers.parts.distances import SAME_ROW, class_minima, distances
from osda.recognizers.parts.incremental import RowKeeper
from osda.recognizers.parts.recognizer import RawScores

_LEAST_RADIUS = 0.9


@parameters
class NCC(RowKeeper):
    """Each class is a union of balls, which grows as its rows arrive.

    After Doan and Kalita, "Overcoming the Challenge for Text Classification in the Open World". A row joins the nearest
    ball of its class whose centre is within reach, or opens a new one. The unknown score is the least distance beyond a
    ball's edge. The nearest centre names the class, among the classes that hold the row if any does.

    Parameters
    ----------
    reach : float
        In multiples of the median distance from a class's first rows to their mean. No radius is under 0.9 of it.
    keep : float, optional
        All balls swell alike until they hold this share of held-out rows. With ``None`` they do not.
    """

    most_rows: ClassVar[int | None] = 50_000
    threshold_range: ClassVar[tuple[float, float]] = (0.0, np.inf)

    reach: Positive = 0.8

    def _start(self, n_features: int) -> None:
        super()._start(n_features)
        self.reaches_: Array = np.zeros(0)
        self.ball_of_row_: Array = np.zeros(0, dtype=np.int64)
        self.ball_classes_: Array = np.zeros(0, dtype=np.int64)
        self.centres_: Array = np.zeros((0, n_features))

    def _extend(self, X: Array, y: Array, rng: np.random.Generator) -> None:
        super()._extend(X, y, rng)
        self._reach_new_classes(X, y)
        counts, joined = np.bincount(self.ball_of_row_), np.empty(len(y), dtype=np.int64)
        for code in np.unique(y):
            own, n_balls = np.flatnonzero(self.ball_classes_ == code), len(self.ball_classes_)
            chosen = _join_balls(X[y == code], self.centres_[own], counts[own], float(self.reaches_[code]))
            n_opened = max(chosen.max() + 1 - len(own), 0)
            joined[y == code] = np.append(own, n_balls + np.arange(n_opened))[chosen]
            self.ball_classes_ = np.append(self.ball_classes_, np.full(n_opened, code))
        self.ball_of_row_ = np.append(self.ball_of_row_, joined)
        self.centres_ = class_means(self.rows_, self.ball_of_row_, len(self.ball_classes_))
        self.radii_ = self.reaches_[self.ball_classes_] * _LEAST_RADIUS
        to_centre = np.linalg.norm(self.rows_ - self.centres_[self.ball_of_row_], axis=1)
        np.maximum.at(self.radii_, self.ball_of_row_, to_centre + SAME_ROW)

    def _reach_new_classes(self, X: Array, y: Array) -> None:
        groups = (X[y == code] for code in range(len(self.reaches_), y.max() + 1))
        spreads = [np.median(np.linalg.norm(rows - rows.mean(axis=0), axis=1)) for rows in groups]
        reaches = np.append(self.reaches_, self.reach * np.array(spreads))
        measured = reaches > SAME_ROW
        self.reaches_ = np.where(measured, reaches, np.median(reaches[measured]) if measured.any() else self.reach)

    def _raw_scores(self, X: Array) -> RawScores:
        to_centres = distances(X, self.centres_)
        to_class = class_minima(to_centres, self.ball_classes_)
        outside = class_minima(to_centres - self.radii_, self.ball_classes_)
        return RawScores((outside <= 0) - to_class / to_class.max(axis=1, keepdims=True), outside.min(axis=1))


def _join_balls(rows: Array, centres: Array, counts: Array, reach: float) -> Array:
    """The ball that each row joins in its turn. New balls are numbered after the given ones."""
    n_balls, joined = len(centres), np.empty(len(rows), dtype=np.int64)
    centres, counts = np.vstack([centres, np.zeros_like(rows)]), np.pad(counts, (0, len(rows)))
    squares = squared_lengths(centres)
    for position, row in enumerate(rows):
        gaps = squares[:n_balls] - 2 * (centres[:n_balls] @ row)
        ball = int(gaps.argmin()) if n_balls and gaps.min() + row @ row <= reach**2 else n_balls
        n_balls = max(n_balls, ball + 1)
        counts[ball] += 1
        centres[ball] += (row - centres[ball]) / counts[ball]
        squares[ball], joined[position] = centres[ball] @ centres[ball], ball
    return joined
