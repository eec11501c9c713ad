"""What a source model keeps of its source, and the stand-in rows that are drawn from it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from osda.arrays import Array, class_means, sample_rows
from osda.contract.features import FeatureSpace
from osda.storage.state import stored

_MOST_DIRECTIONS, _MOST_ROWS = 128, 5000
_LEAST_DRAWS, _MOST_DRAWS = 20, 100


@stored
@dataclass(frozen=True)
class Spread:
    """A covariance: a few leading directions of shape (r, n_features), and what is left of each column's deviation."""

    directions: Array
    remainder: Array

    @classmethod
    def of(cls, residuals: Array, degrees_of_freedom: int, rng: np.random.Generator) -> "Spread":
        from sklearn.utils.extmath import randomized_svd

        kept = residuals[sample_rows(len(residuals), _MOST_ROWS, rng)]
        kept = kept * (len(residuals) / len(kept) / max(degrees_of_freedom, 1)) ** 0.5
        deviations = np.linalg.norm(kept, axis=0)
        scaled = kept / np.where(deviations > 0, deviations, 1)
        # At full rank, the directions of a small source would span its rows exactly.
        rank = int(np.clip(degrees_of_freedom // 2, 1, _MOST_DIRECTIONS))
        _, lengths, axes = randomized_svd(scaled, rank, n_iter=2, random_state=int(rng.integers(2**31)))
        directions = lengths[:, None] * axes * deviations
        return cls(directions, np.sqrt(np.maximum(deviations**2 - np.square(directions).sum(axis=0), 0)))

    def draw(self, n_rows: int, rng: np.random.Generator) -> Array:
        along, across = (
            rng.standard_normal((n_rows, len(part)), np.float32) for part in (self.directions, self.remainder)
        )
        drawn: Array = along @ self.directions + across * self.remainder
        return drawn


@stored
@dataclass(frozen=True)
class ClassStatistics:
    """Each class's count and mean, and one covariance that all share.

    Attributes
    ----------
    space
        Wide sparse rows are described in their reduced form.
    warped
        Whether the statistics are of the rows' arcsinh, which is nearer to Gaussian for readings with heavy tails.
    """

    labels: Array
    counts: Array
    means: Array
    spread: Spread
    space: FeatureSpace
    warped: bool = False

    @classmethod
    def of(cls, X: Any, codes: Array, labels: Array, rng: np.random.Generator) -> "ClassStatistics":
        """From rows and their positions in ``labels``."""
        space = FeatureSpace.of(X, None, rng)
        rows = space.dense(space.check(X))
        sample = sample_rows(len(rows), _MOST_ROWS, rng)
        if warped := has_heavy_tails(rows[sample], codes[sample]):
            rows = np.arcsinh(rows)
        means = class_means(rows, codes, len(labels))
        spread = Spread.of(rows - means[codes], len(rows) - len(labels), rng)
        return cls(labels, np.bincount(codes), means, spread, space, warped)

    def stand_ins(self, rng: np.random.Generator) -> tuple[Array, Array]:
        """Gaussian rows that have exactly the classes' means, and their labels."""
        codes = np.repeat(np.arange(len(self.labels)), np.clip(self.counts, _LEAST_DRAWS, _MOST_DRAWS))
        noise = self.spread.draw(len(codes), rng)
        rows = noise + (self.means - class_means(noise, codes, len(self.labels)))[codes]
        return np.sinh(rows) if self.warped else rows, self.labels[codes]


def has_heavy_tails(rows: Array, codes: Array) -> bool:
    """Whether Gaussian classes fit the rows' arcsinh clearly better than they fit the rows, column by column."""
    codes = pd.factorize(codes)[0]
    plain, warped = (
        (part - class_means(part, codes, codes.max() + 1)[codes]).std(axis=0) for part in (rows, np.arcsinh(rows))
    )
    if not (varies := (plain > 0) & (warped > 0)).any():
        return False
    stretch = np.log(np.hypot(1, rows[:, varies])).mean(axis=0)
    return bool(np.mean(np.log(plain[varies] / warped[varies]) - stretch) > 0.25)
