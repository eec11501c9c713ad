"""The 1-vs-Set Machine: a linear SVM whose half-space is cut down to a slab."""

from typing import ClassVar

import numpy as np

from osda.contract.estimator import parameters
from osda.contract.settings import NonNegative, Positive
from osda.core.arrays import Array
from osda.recognizers.parts.one_vs_rest import linear_one_vs_rest
from osda.recognizers.parts.recognizer import RawScores, Recognizer

_MOST_CANDIDATES = 500


@parameters
class OneVsSet(Recognizer):
    """A linear SVM per class that accepts only the slab between two parallel planes.

    Scheirer et al., "Toward Open Set Recognition". A class scores the distance to the nearer of its planes, in slab
    widths. With ``keep=None``, a row outside every slab is unknown.

    Parameters
    ----------
    C : float
        The cost of a margin error.
    near_pressure, far_pressure : float
        Each moves its plane outwards, by this many halves of the spread of the class's decision values.
    """

    min_classes: ClassVar[int] = 2

    C: Positive = 1.0
    near_pressure: NonNegative = 0.0
    far_pressure: NonNegative = 1.0

    def _learn(self, X: Array, y: Array, rng: np.random.Generator) -> None:
        self.planes_ = linear_one_vs_rest(X, y, self.C)
        slabs = [self._slab(values, y == code) for code, values in enumerate(self.planes_.logits(X).T)]
        self.near_, self.far_ = np.array(slabs).T

    def _slab(self, values: Array, positive: Array) -> tuple[float, float]:
        spread = np.ptp(values[positive])
        if spread < 1e-6:  # one distinct row: the slab reaches halfway to the others
            centre = values[positive][0]
            reach = max(np.abs(values[~positive] - centre).min() / 2, 1e-6)
            return centre - reach, centre + reach
        near, far = least_risk_slab(values, positive)
        # Each plane passes through a source row, which rounding must not push outside.
        return near - self.near_pressure * spread / 2 - 1e-9, far + self.far_pressure * spread / 2 + 1e-9

    def _raw_scores(self, X: Array) -> RawScores:
        values = self.planes_.logits(X)
        return RawScores.of_best(np.minimum(values - self.near_, self.far_ - values) / (self.far_ - self.near_))


def least_risk_slab(values: Array, positive: Array) -> tuple[float, float]:
    """The two values of positives that minimise ``spread / width + 2 / F1``: too narrow a slab, and errors."""
    own, everyone = np.sort(values[positive]), np.sort(values)
    ends = np.unique(own[np.linspace(0, len(own) - 1, _MOST_CANDIDATES).round().astype(int)])
    near, far = np.triu_indices(len(ends), 1)
    hits, accepted = (
        np.searchsorted(among, ends, "right")[far] - np.searchsorted(among, ends)[near] for among in (own, everyone)
    )
    best = np.argmin(np.ptp(own) / (ends[far] - ends[near]) + (accepted + len(own)) / hits)
    return float(ends[near[best]]), float(ends[far[best]])
