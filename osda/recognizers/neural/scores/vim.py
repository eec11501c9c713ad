"""Virtual-logit matching."""

from typing import ClassVar

import numpy as np

from osda.contract.estimator import parameters
from osda.contract.settings import Count
from osda.core.arrays import Array, squared_lengths
from osda.core.errors import InputError
from osda.core.pca import principal_axes
from osda.core.special import logsumexp
from osda.recognizers.neural.rejection_rule import Outputs
from osda.recognizers.neural.scores.base import ClassifierScore
from osda.recognizers.parts.distances import SAME_ROW
from osda.recognizers.parts.recognizer import RawScores

_MOST_DIMENSIONS, _ROWS_PER_AXIS = 512, 40
# Logistic regression's weights sum to 0 over the classes but for rounding, which must not be inverted.
_LEAST_SINGULAR_VALUE = 1e-4


@parameters
class ViM(ClassifierScore):
    """Adds a logit for unknown: the length of what the source's principal axes leave of a row's features.

    The unknown score is that logit less the log-sum-exp of the others. Wang, Li, Feng and Zhang, "ViM:
    out-of-distribution with virtual-logit matching" (2022).

    Parameters
    ----------
    n_dimensions : int, optional
        The number of axes. By default one for each class or for each 40 rows, but at most 512 and half the features.
    """

    # The axes of few rows come close to spanning them.
    keeps_source_rows: ClassVar[bool] = True
    measures_distances: ClassVar[bool] = True

    n_dimensions: Count | None = None

    def _learn(self, outputs: Outputs, y: Array, rng: np.random.Generator) -> None:
        n_rows, width = outputs.features.shape
        if self.n_dimensions and self.n_dimensions >= (most := min(n_rows, width)):
            raise InputError(f"So many axes leave nothing of the source's features. Set n_dimensions below {most:,}.")
        n_axes = self.n_dimensions or self._usual_dimensions(n_rows, width)
        layer = self._last_layer(outputs.features)
        self.origin_ = -layer.bias @ np.linalg.pinv(layer.weights.astype(np.float64), _LEAST_SINGULAR_VALUE)
        self.axes_ = principal_axes(outputs.features - self.origin_, n_axes, rng, iterations=3)
        # With logits below 0 the paper's gain is negative, and would make far rows look known.
        typical_logit = abs(outputs.logits.max(axis=1).mean())
        self.gain_ = float(typical_logit / max(self._residuals(outputs).mean(), SAME_ROW))

    def _usual_dimensions(self, n_rows: int, width: int) -> int:
        supported = max(len(self.classes_), n_rows // _ROWS_PER_AXIS)
        return max(min(supported, _MOST_DIMENSIONS, min(n_rows, width) // 2), 1)

    def _residuals(self, outputs: Outputs) -> Array:
        moved = outputs.features - self.origin_
        lengths: Array = np.sqrt(squared_lengths(moved - moved @ self.axes_ @ self.axes_.T))
        return lengths

    def _raw_scores(self, outputs: Outputs) -> RawScores:
        return RawScores(outputs.logits, self.gain_ * self._residuals(outputs) - logsumexp(outputs.logits, axis=1))
