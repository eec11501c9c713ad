"""A one-class SVM around each class."""

from typing import ClassVar

import numpy as np

from osda.contract.estimator import parameters
from osda.contract.settings import Level, Positive
from osda.core.arrays import Array
from osda.recognizers.parts.incremental import RowKeeper
from osda.recognizers.parts.one_vs_rest import MOST_KERNEL_ROWS, KernelSVMs, closeness
from osda.recognizers.parts.recognizer import RawScores


@parameters
class OneClassSVM(RowKeeper):
    """A one-class kernel SVM for each class, fitted without the others.

    Schölkopf et al., "Estimating the Support of a High-Dimensional Distribution". A class scores its decision value
    over the size of its offset: 0 on its boundary, and -1 far away. ``partial_fit`` refits only the classes given.

    Parameters
    ----------
    nu : float
        About this share of each class's rows is left outside its boundary, which is the threshold with ``keep=None``.
    gamma : float
        The kernel is ``exp(-gamma * squared distance)`` between scaled rows.
    """

    most_rows: ClassVar[int | None] = MOST_KERNEL_ROWS
    threshold_range: ClassVar[tuple[float, float]] = (-np.inf, 0.999)

    nu: Level = 0.1
    gamma: Positive = 1.0

    def _tune(self, X: Array, y: Array, rng: np.random.Generator) -> None:
        self.threshold_ = 1e-6  # a row on the boundary is inside, however it rounds

    def _start(self, n_features: int) -> None:
        super()._start(n_features)
        self.svms_: list[KernelSVMs] = []

    def _extend(self, X: Array, y: Array, rng: np.random.Generator) -> None:
        super()._extend(X, y, rng)
        self.svms_ = [
            KernelSVMs.one_class(self.rows_[self.codes_ == code], self.nu, self.gamma)
            if code in y
            else self.svms_[code]
            for code in range(self.codes_.max() + 1)
        ]

    def _raw_scores(self, X: Array) -> RawScores:
        return RawScores.of_best(closeness(self.svms_, X) - 1)
