"""Nearest Non-Outlier: the nearest class mean, within one radius."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar

import numpy as np
from annotated_types import Ge

from osda.contract.estimator import parameters
from osda.core.arrays import Array
from osda.recognizers.parts.calibration import folds, quantile_threshold
from osda.recognizers.parts.distances import distances
from osda.recognizers.parts.incremental import IncrementalRecognizer
from osda.recognizers.parts.prototypes import MOST_METRIC_FEATURES, RunningMeans, identity_metric, metric_step
from osda.recognizers.parts.recognizer import RawScores

_STEPS = 30
_RATE = 15


@parameters
class NNO(IncrementalRecognizer):
    """The nearest class mean, if it lies within one radius.

    Bendale and Boult, "Towards Open World Recognition". The unknown score is the distance. With ``keep=None``, the
    radius has the best F1 when some source classes act as unknown, and then stays. ``partial_fit`` moves and adds
    means, and leaves the metric as it is.

    Parameters
    ----------
    metric_steps : int, optional
        Steps of gradient descent on a linear map that separates the first classes. With 0, distances are Euclidean.
        By default 30, or 0 for over 4,096 features.
    """

    quick_settings: ClassVar[Mapping[str, Any]] = {"metric_steps": 2}

    metric_steps: Annotated[int, Ge(0)] | None = None

    def _tune(self, X: Array, y: Array, rng: np.random.Generator) -> None:
        radius = self._cross_class_threshold(X, y, rng) if self.keep is None else 0.0
        if radius is None:
            fitted, tested = next(folds(y, rng))
            radius = quantile_threshold(
                self._fitted_copy(X[fitted], y[fitted], rng)._raw_scores_in_chunks(X[tested]).unknown, 0.95
            )
        self.threshold_ = radius

    def _start(self, n_features: int) -> None:
        self.means_ = RunningMeans.empty(n_features)
        self.metric_: Array | None = None

    def _extend(self, X: Array, y: Array, rng: np.random.Generator) -> None:
        self.means_ = self.means_.add(X, y)

    def _learn(self, X: Array, y: Array, rng: np.random.Generator) -> None:
        super()._learn(X, y, rng)
        steps = self.metric_steps
        if steps is None:
            steps = _STEPS if X.shape[1] <= MOST_METRIC_FEATURES else 0
        if steps:
            self.metric_ = _learn_metric(X, y, self.means_.means, steps)

    def _raw_scores(self, X: Array) -> RawScores:
        means = self.means_.means
        if self.metric_ is not None:
            X, means = X @ self.metric_, means @ self.metric_
        return RawScores.of_best(-distances(X, means))


def _learn_metric(X: Array, y: Array, means: Array, steps: int) -> Array:
    metric = identity_metric(X.shape[1])
    if 2 * len(X) < X.shape[1]:  # every step lies in the span of the rows, where it costs far less
        basis = np.linalg.qr(X.T)[0]
        metric += basis @ (_learn_metric(X @ basis, y, means @ basis, steps) - np.eye(len(X))) @ basis.T
        return metric
    for _ in range(steps):
        metric = metric_step(metric, X, y, means, _RATE / len(X))
    return metric
