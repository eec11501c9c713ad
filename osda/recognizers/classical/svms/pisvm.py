"""PI-SVM: a probability of inclusion from the lowest decision values of each class."""

import numpy as np

from osda.contract.estimator import parameters
from osda.contract.settings import Level
from osda.core.arrays import Array
from osda.recognizers.classical.svms.base import CalibratedKernelRecognizer
from osda.recognizers.parts.calibration import KEEP, out_of_fold, per_class
from osda.recognizers.parts.one_vs_rest import KernelSVMs
from osda.recognizers.parts.recognizer import RawScores
from osda.recognizers.parts.weibull import WeibullTail, doubt


@parameters
class PISVM(CalibratedKernelRecognizer):
    """Kernel SVMs whose decision values become probabilities of inclusion, by a Weibull fit to each class's lowest.

    Jain, Scheirer and Boult, "Multi-class Open Set Recognition Using Probability of Inclusion". The unknown score is
    ``ln(1 - ln P)`` for the likeliest class.

    Parameters
    ----------
    min_probability : float, optional
        The paper's rule, in place of the default ``keep``: a row is unknown if no class reaches this probability.
        ``keep=None`` makes it 0.1.
    """

    min_probability: Level | None = None

    @property
    def bounded_(self) -> bool:
        """Whether every row far from the source is rejected. There, each SVM gives its bias."""
        return bool(doubt(self.inclusion_.log_survival(self.svms_.bias)).min() > self.threshold_)

    @property
    def _kept_share(self) -> float | None:
        return None if self.min_probability and self.keep == KEEP else self.keep

    def _tune(self, X: Array, y: Array, rng: np.random.Generator) -> None:
        self.threshold_ = doubt(np.log(self.min_probability or 0.1))
        shares = []

        def values(fitted: Array, tested: Array) -> Array:
            svms = self._one_vs_rest(X[fitted], y[fitted])
            shares.append(_support_shares(svms, y[fitted]))
            return svms(X[tested])

        held_out = out_of_fold(values, y, rng, self.folds)
        self._fit_tails(*held_out, *np.mean(shares, axis=0))

    def _fit_tails(self, values: Array, y: Array, own_support: Array, other_support: Array) -> None:
        self.inclusion_ = low_tails(values, y, own_support)

    def _learn(self, X: Array, y: Array, rng: np.random.Generator) -> None:
        self.svms_ = self._one_vs_rest(X, y)

    def _raw_scores(self, X: Array) -> RawScores:
        return RawScores.of_best(-doubt(self.inclusion_.log_survival(self.svms_(X))))


def _support_shares(svms: KernelSVMs, y: Array) -> tuple[Array, Array]:
    """The share of each class's rows, and of the other rows, that support its SVM."""
    counts = np.bincount(y)
    return np.sum(svms.weights > 0, axis=0) / counts, np.sum(svms.weights < 0, axis=0) / (len(y) - counts)


def tail_size(n_values: int, support: float) -> int:
    """One and a half times as many values as there are support vectors, and at least three."""
    return max(round(1.5 * support * n_values), 3)


def low_tails(values: Array, y: Array, support: Array) -> WeibullTail:
    """The tail of each class's lowest values in its own column. A class with under 50 rows uses everyone's."""
    own = per_class(values[np.arange(len(y)), y], y, len(support), fewest=50)
    return WeibullTail.stack(
        WeibullTail.low(v, tail_size(len(v), share)) for v, share in zip(own, support, strict=True)
    )
