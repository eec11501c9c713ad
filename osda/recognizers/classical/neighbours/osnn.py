"""OSNN: the nearest neighbour, unless another class is nearly as near."""

from typing import ClassVar

import numpy as np

from osda.contract.estimator import parameters
from osda.core.arrays import Array
from osda.recognizers.parts.distances import class_minima, distances
from osda.recognizers.parts.incremental import RowKeeper
from osda.recognizers.parts.recognizer import RawScores


@parameters
class OSNN(RowKeeper):
    """The nearest neighbour's class, unless a row of another class is nearly as near.

    Mendes Júnior et al., "Nearest Neighbors Distance Ratio Open-set Classifier". The unknown score is the ratio of the
    two distances. With ``keep=None``, its threshold has the best F1 when some source classes act as unknown, or is 0.8
    with two classes.
    """

    min_classes: ClassVar[int] = 2
    threshold_range: ClassVar[tuple[float, float]] = (0.0, 0.99)

    def _tune(self, X: Array, y: Array, rng: np.random.Generator) -> None:
        ratio = self._cross_class_threshold(X, y, rng) if self.keep is None else None
        self.threshold_ = 0.8 if ratio is None else min(max(ratio, 0.5), self.threshold_range[1])

    def _raw_scores(self, X: Array) -> RawScores:
        to_class = class_minima(distances(X, self.rows_), self.codes_)
        first, second = np.partition(to_class, 1, axis=1)[:, :2].T
        return RawScores(-to_class / second[:, None], first / second)
