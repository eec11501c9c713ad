"""Gaussian process regression of what the labelled rows show to be wrong with a first opinion."""

from dataclasses import dataclass

import numpy as np

from osda.core.arrays import Array

_NOISE, _LEAST_DOUBT = 0.3, 0.03


@dataclass(frozen=True)
class Regression:
    """For n rows, m of them labelled. A row that the first opinion is sure of moves little, unless a label says so.

    Attributes
    ----------
    kernel : ndarray of shape (n, m)
    weights : ndarray of shape (m, K + 1)
    settled : ndarray of shape (n,)
        The share of each row's variance that the labels explain.
    error
        The log of the squared error that is left, each label being left out in turn, over that of the first opinion.
    """

    kernel: Array
    weights: Array
    settled: Array
    error: float

    @classmethod
    def of(cls, nearness: Array, labelled: Array, residuals: Array, probabilities: Array) -> "Regression":
        variances = 1 + _LEAST_DOUBT - np.square(probabilities).sum(axis=1)
        kernel = nearness * np.sqrt(variances[:, None] * variances[labelled])
        inverse = np.linalg.inv(kernel[labelled] + np.diag(_NOISE * variances[labelled]))
        weights = inverse @ residuals
        left_out = np.sum((weights / np.diag(inverse)[:, None]) ** 2)
        settled = np.einsum("ij,ij->i", kernel @ inverse, kernel) / variances
        return cls(kernel, weights, settled, float(np.log((left_out + 1) / (np.sum(residuals**2) + 1))))

    def corrections(self) -> Array:
        """What to add to each row's probabilities."""
        corrections: Array = self.kernel @ self.weights
        return corrections
