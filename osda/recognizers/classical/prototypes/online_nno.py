"""Online NNO: means, metric and threshold that all follow a stream."""

from typing import ClassVar

import numpy as np

from osda.contract.estimator import parameters
from osda.contract.settings import Count, NonNegative
from osda.core.arrays import Array, chunks
from osda.core.neighbours import squared_distances
from osda.core.scaling import Scaling
from osda.recognizers.parts.incremental import IncrementalRecognizer
from osda.recognizers.parts.prototypes import RunningMeans, identity_metric, metric_step
from osda.recognizers.parts.recognizer import RawScores

_LEAST_CONFIDENCE = 1e-6


@parameters
class OnlineNNO(IncrementalRecognizer):
    """The nearest class mean, with a metric and a threshold that keep learning from a stream.

    After De Rosa, Mensink and Caputo, "Online Open World Recognition". A class's confidence is ``exp(-d^2 / (2
    theta))``, where ``theta`` is the running mean of the summed squared distances to all means. The unknown score is
    minus the logarithm of the best confidence.

    Parameters
    ----------
    learning_rate : float
        The size of the metric's gradient step, per row.
    batch_size : int
        The rows whose steps are taken together.
    keep : float, optional
        With ``None``, the threshold is the mean confidence in the true class since a class last appeared, less a
        Hoeffding bound.
    """

    one_unit_scaling: ClassVar[Scaling] = "unit"

    learning_rate: NonNegative = 0.1
    batch_size: Count = 32

    def _start(self, n_features: int) -> None:
        self.means_, self.metric_ = RunningMeans.empty(n_features), identity_metric(n_features)
        self.bandwidth_, self.confidence_sum_, self.n_confidences_ = 1e-12, 0.0, 0

    def _extend(self, X: Array, y: Array, rng: np.random.Generator) -> None:
        order = rng.permutation(len(y))  # a source is often sorted by class, which no stream is
        for batch in chunks(len(y), self.batch_size):
            self._step(X[order[batch]], y[order[batch]])
        m, n_classes = self.n_confidences_, len(self.means_.counts)
        least = self.confidence_sum_ / m - np.sqrt(np.log(m * n_classes) / (2 * m))
        self.threshold_ = float(-np.log(max(least, _LEAST_CONFIDENCE)))

    def _step(self, X: Array, y: Array) -> None:
        n_before = np.count_nonzero(self.means_.counts)
        self.means_ = self.means_.add(X, y)
        seen = np.flatnonzero(self.means_.counts)
        means, codes = self.means_.means[seen], np.searchsorted(seen, y)
        self.metric_ = metric_step(self.metric_, X, codes, means, self.learning_rate)
        squares = squared_distances(X @ self.metric_, means @ self.metric_)
        self.bandwidth_ += (squares.sum() - len(y) * self.bandwidth_) / self.means_.counts.sum()
        self.bandwidth_ = max(self.bandwidth_, 1e-12)
        if len(seen) > n_before:
            self.confidence_sum_, self.n_confidences_ = 0.0, 0
        self.confidence_sum_ += np.exp(-squares[np.arange(len(y)), codes] / (2 * self.bandwidth_)).sum()
        self.n_confidences_ += len(y)

    def _raw_scores(self, X: Array) -> RawScores:
        squares = squared_distances(X @ self.metric_, self.means_.means @ self.metric_)
        return RawScores.of_best(-squares / (2 * self.bandwidth_))
