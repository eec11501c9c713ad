"""The Specialized SVM: kernel SVMs whose bias is forced below zero."""

from itertools import chain

import numpy as np

from osda.contract.estimator import parameters
from osda.core.arrays import Array
from osda.core.errors import InputError
from osda.recognizers.classical.svms.base import KernelRecognizer
from osda.recognizers.parts.one_vs_rest import KernelSVMs, gram_matrix, solve_svm
from osda.recognizers.parts.recognizer import RawScores

_PULLS = np.arange(1, 20) / 20
_TOLERANCE = 1e-4


@parameters
class SpecializedSVM(KernelRecognizer):
    """Kernel SVMs with a negative bias, so that each accepts a bounded region.

    Mendes Júnior et al., "Specialized Support Vector Machines for Open-set Recognition". Far from the source an SVM
    gives its bias, so the objective gains the least pull on the bias that makes it negative. With ``keep=None``,
    a row that every SVM scores below 0 is unknown.
    """

    def _learn(self, X: Array, y: Array, rng: np.random.Generator) -> None:
        gram = gram_matrix(X, self.gamma)
        self.svms_ = KernelSVMs.of(X, [self._solve(gram, y, code) for code in range(y.max() + 1)], self.gamma)

    def _solve(self, gram: Array, y: Array, code: int) -> tuple[Array, float]:
        pulled = (solve_pulled_svm(gram, y == code, self.C, pull) for pull in _PULLS)
        for weights, bias in chain([solve_svm(gram, y == code, self.C)], pulled):
            if bias < -_TOLERANCE:
                return weights, bias
        raise InputError(
            f"SpecializedSVM cannot bound the class {str(self.classes_[code])!r} at C={self.C}. Raise C, or give the "
            "class more rows that differ from the other classes'."
        )

    def _calibrate(self, held_out_scores: Array) -> None:
        super()._calibrate(held_out_scores)
        if self.threshold is None:
            self.threshold_ = min(self.threshold_, -0.99 * self.svms_.bias.max())

    def _raw_scores(self, X: Array) -> RawScores:
        return RawScores.of_best(self.svms_(X))


def solve_pulled_svm(gram: Array, positive: Array, C: float, pull: float) -> tuple[Array, float]:
    """The weights and bias of an SVM whose weights sum to ``pull * C * positives`` and not to 0.

    Stock solvers fix that sum at 0. Each step here moves weight between the two rows that most violate optimality,
    which keeps the sum that it starts with.
    """
    low, high = np.where(positive, 0, -C), np.where(positive, C, 0)
    weights = high * pull
    residuals = np.where(positive, 1, -1) - gram @ weights
    for _ in range(1000 * len(gram)):
        up = np.where(weights < high, residuals, -np.inf).argmax()
        down = np.where(weights > low, residuals, np.inf).argmin()
        gap = residuals[up] - residuals[down]
        if gap < _TOLERANCE:
            break
        curvature = max(gram[up, up] + gram[down, down] - 2 * gram[up, down], 1e-12)
        step = min(gap / curvature, high[up] - weights[up], weights[down] - low[down])
        weights[up] += step
        weights[down] -= step
        residuals -= step * (gram[up] - gram[down])
    return weights, float(residuals[up] + residuals[down]) / 2
