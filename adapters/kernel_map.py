"""Rows of few columns, mapped to where class means, planes and angles can tell a new class from a known one."""

from dataclasses import dataclass

import numpy as np

from osda.core.arrays import Array, class_means
from osda.core.neighbours import nearest_others
from osda.core.scaling import FEWEST_WIDE_COLUMNS, Scaler

from .fourier import FourierFeatures

# Where classes lie far apart, a kernel this share of their spacing wide still parts them, and bears more shift.
_LEAST_WIDTH_IN_SPACINGS = 0.3


@dataclass(frozen=True)
class KernelMap:
    """Random Fourier features of a Gaussian kernel whose width follows that of a class."""

    standardiser: Scaler
    waves: FourierFeatures

    @classmethod
    def fit(cls, X: Array, y: Array, rng: np.random.Generator, width: float = 3.0) -> "KernelMap | None":
        """``width`` is in spreads of a class. Gives ``None`` for rows that are wide enough as they are."""
        if X.shape[1] >= FEWEST_WIDE_COLUMNS:
            return None
        standardiser = Scaler.standard(X)
        rows = standardiser(X.astype(np.float64))
        means = class_means(rows, y, y.max() + 1)
        within = np.mean((rows - means[y]) ** 2, axis=0)
        # A column that is constant within each class would otherwise get no width at all.
        spreads = np.sqrt(len(within) * np.maximum(within, within.mean() / 10 or 0.01))
        if len(means) > 1:
            width = max(width, _LEAST_WIDTH_IN_SPACINGS * float(np.median(nearest_others(means / spreads, 1)[0])))
        return cls(standardiser, FourierFeatures.draw(width * spreads, rng))

    def __call__(self, X: Array) -> Array:
        return self.waves(self.standardiser(X))
