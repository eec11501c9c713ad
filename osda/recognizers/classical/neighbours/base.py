"""What the GPD and GEV classifiers share: the source pooled, with each row's distances to its neighbours."""

from typing import ClassVar

import numpy as np

from osda.contract.estimator import parameters
from osda.contract.settings import Level, Share
from osda.core.arrays import Array
from osda.recognizers.parts.calibration import KEEP
from osda.recognizers.parts.distances import SAME_ROW, class_minima, copy_codes, distances, extend_neighbours
from osda.recognizers.parts.incremental import RowKeeper
from osda.recognizers.parts.recognizer import RawScores


@parameters
class NeighbourTest(RowKeeper):
    """Tests whether a row's nearest distances are those of a source row. Its nearest neighbour names the class.

    Parameters
    ----------
    alpha : float
        The share of known rows that the test rejects. Its own rule already leaves each source row out.
    """

    most_rows: ClassVar[int | None] = 100_000

    keep: Share | None = None
    alpha: Level = round(1 - KEEP, 9)

    def _n_neighbours(self) -> int:
        raise NotImplementedError

    def _fit_test(self, neighbours: Array) -> None:
        """Learn from each source row's ascending distances to the nearest rows that are not copies of it."""
        raise NotImplementedError

    def _test(self, neighbours: Array) -> Array:
        """The unknown score of rows with these ascending distances."""
        raise NotImplementedError

    def _start(self, n_features: int) -> None:
        super()._start(n_features)
        self.neighbours_: Array = np.zeros((0, self._n_neighbours()))

    def _extend(self, X: Array, y: Array, rng: np.random.Generator) -> None:
        super()._extend(X, y, rng)
        self.neighbours_ = extend_neighbours(self.neighbours_, self.rows_, copy_codes(self.rows_))
        self.width_ = max(int(np.isfinite(self.neighbours_).all(axis=0).sum()), 1)
        self._fit_test(np.nan_to_num(self.neighbours_[:, : self.width_], posinf=SAME_ROW))

    def _raw_scores(self, X: Array) -> RawScores:
        to_rows = distances(X, self.rows_)
        to_class = class_minima(to_rows, self.codes_)
        to_rows.partition(self.width_ - 1, axis=1)
        return RawScores(-to_class, self._test(np.sort(to_rows[:, : self.width_], axis=1)))
