"""The distance from a classifier's features to those of the source."""

from typing import ClassVar

import numpy as np

from osda.contract.estimator import parameters
from osda.contract.settings import Count
from osda.core.arrays import Array, unit
from osda.core.neighbours import nearest
from osda.recognizers.neural.rejection_rule import Outputs
from osda.recognizers.neural.scores.base import ClassifierScore
from osda.recognizers.parts.recognizer import RawScores

_ROWS_PER_NEIGHBOUR = 100


@parameters
class KNN(ClassifierScore):
    """Rejects a row whose features, taken to length 1, are far from their k-th nearest in the source.

    Sun, Ming, Zhu and Li, "Out-of-distribution detection with deep nearest neighbors" (2022).

    Parameters
    ----------
    n_neighbours : int, optional
        k. By default a hundredth of the mean class's rows, and at least 1.
    """

    keeps_source_rows: ClassVar[bool] = True
    measures_distances: ClassVar[bool] = True

    n_neighbours: Count | None = None

    def _learn(self, outputs: Outputs, y: Array, rng: np.random.Generator) -> None:
        self.rows_ = unit(outputs.features.astype(np.float64))
        usual = max(round(len(y) / len(self.classes_) / _ROWS_PER_NEIGHBOUR), 1)
        self.n_neighbours_ = min(self.n_neighbours or usual, len(y))

    def _raw_scores(self, outputs: Outputs) -> RawScores:
        return RawScores(outputs.logits, nearest(unit(outputs.features), self.rows_, self.n_neighbours_)[0][:, -1])
