"""What a source model keeps of its source, and the synthetic samples that are drawn from it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from osda.contract.features import FeatureSpace
from osda.core.arrays import Array, class_means, sample_rows, unit
from osda.core.disclosure import shared_axes, without_lone_values

_MOST_DIRECTIONS, _MOST_ROWS = 128, 5000
# In a small class, a leading direction lies too near to single items.
_MOST_OWN_DIRECTIONS, _ROWS_PER_OWN_DIRECTION, _FEWEST_ROWS_FOR_OWN = 8, 15, 40
# The rows of a smaller class lie in so few directions that the leading ones would be theirs.
_FEWEST_UNPOOLED_ROWS = 10
_LEAST_DRAWS, _MOST_DRAWS = 20, 100
_RIDGE = 0.1


@dataclass(frozen=True)
class Spread:
    """A covariance: a few leading directions of shape (r, n_features), and what is left of each column's deviation."""

    directions: Array
    remainder: Array

    @classmethod
    def of(cls, residuals: Array, degrees_of_freedom: int, rng: np.random.Generator, pooled: bool = False) -> "Spread":
        kept = residuals[sample_rows(len(residuals), _MOST_ROWS, rng)]
        kept = kept * (len(residuals) / len(kept) / max(degrees_of_freedom, 1)) ** 0.5
        # At full rank, the directions of a small source would span its rows exactly.
        rank = int(np.clip(degrees_of_freedom // 2, 1, _MOST_DIRECTIONS))
        directions, rest = _split(kept, np.linalg.norm(kept, axis=0), rank, rng, pooled)
        return cls(directions, np.linalg.norm(rest, axis=0))

    def draw(self, n_rows: int, rng: np.random.Generator) -> Array:
        along, across = (
            rng.standard_normal((n_rows, len(part)), np.float32) for part in (self.directions, self.remainder)
        )
        drawn: Array = along @ self.directions + across * self.remainder
        return drawn

    @property
    def deviations(self) -> Array:
        deviations: Array = np.hypot(self.remainder, np.linalg.norm(self.directions, axis=0))
        return deviations

    def whitened(self, *parts: Array) -> list[Array]:
        """Each set of rows in units of this spread, so that distances count about alike in every direction."""
        variances = self.remainder.astype(float) ** 2 + _RIDGE * self.deviations**2
        units = np.sqrt(variances + 1e-6 * (np.median(variances) or variances.mean() or 1))
        directions = self.directions / units
        squares, mixtures = np.linalg.eigh(directions @ directions.T)
        axes, shrinking = unit(mixtures.T @ directions), 1 - (1 + np.abs(squares)) ** -0.5
        return [rows - (rows @ axes.T * shrinking) @ axes for rows in (part / units for part in parts)]


@dataclass(frozen=True)
class ClassStatistics:
    """Each class's count, mean and few leading directions of spread, and one covariance for the rest of all classes.

    Attributes
    ----------
    directions
        For each class, an array of shape (r, n_features). A small class has none.
    space
        Wide sparse rows are described in their reduced form.
    warped
        Whether the statistics are of the rows' arcsinh, which is nearer to Gaussian for readings with heavy tails.
    """

    labels: Array
    counts: Array
    means: Array
    directions: list[Array]
    spread: Spread
    space: FeatureSpace
    warped: bool = False

    @classmethod
    def of(cls, X: Any, codes: Array, labels: Array, rng: np.random.Generator) -> "ClassStatistics":
        """From rows and their positions in ``labels``."""
        space = FeatureSpace.of(X, None, rng)
        rows = without_lone_values(space.dense(space.check(X)), codes)
        sample = sample_rows(len(rows), _MOST_ROWS, rng)
        if warped := has_heavy_tails(rows[sample], codes[sample]):
            rows = np.arcsinh(rows)
        means = class_means(rows, codes, len(labels))
        residuals, directions = rows - means[codes], []
        deviations = residuals[sample].std(axis=0)
        for code in range(len(labels)):
            members = np.flatnonzero(codes == code)
            rank = min(len(members) // _ROWS_PER_OWN_DIRECTION, _MOST_OWN_DIRECTIONS, rows.shape[1])
            rank = rank if len(members) >= _FEWEST_ROWS_FOR_OWN else 0
            own, residuals[members] = _split(residuals[members], deviations, rank, rng)
            directions.append(own / max(len(members) - 1, 1) ** 0.5)
        counts = np.bincount(codes)
        spread = Spread.of(residuals, len(rows) - len(labels), rng, pooled=counts.min() < _FEWEST_UNPOOLED_ROWS)
        return cls(labels, counts, means, directions, spread, space, warped)

    def synthetic_source(self, rng: np.random.Generator) -> tuple[Array, Array]:
        """Gaussian rows that have exactly the classes' means, and their labels."""
        codes = np.repeat(np.arange(len(self.labels)), np.clip(self.counts, _LEAST_DRAWS, _MOST_DRAWS))
        noise = self.spread.draw(len(codes), rng)
        for code, own in enumerate(self.directions):
            noise[codes == code] += rng.standard_normal((np.sum(codes == code), len(own)), np.float32) @ own
        rows = noise + (self.means - class_means(noise, codes, len(self.labels)))[codes]
        return np.sinh(rows) if self.warped else rows, self.labels[codes]


def _split(
    residuals: Array, units: Array, rank: int, rng: np.random.Generator, pooled: bool = False
) -> tuple[Array, Array]:
    """The leading directions, each as long as the rows' root sum of squares along it, and what they leave."""
    if not rank:
        return residuals[:0], residuals
    scaled = residuals / np.where(units > 0, units, 1)
    # Every row pulls equally hard, or a leading direction would be the most unusual item itself.
    axes = shared_axes(unit(scaled), rank, rng, pooled, iterations=2, floor=0).T
    along = scaled @ axes.T
    return np.linalg.norm(along, axis=0)[:, None] * axes * units, residuals - along @ (axes * units)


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
