"""SROSR: sparse representation, with Pareto tails of its residuals."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from osda.contract.estimator import parameters
from osda.contract.settings import Count, Level, NonNegative, Positive, Share
from osda.core.arrays import Array, chunks, sample_rows, unit
from osda.recognizers.parts.calibration import KEEP, MOST_HELD_OUT, per_class
from osda.recognizers.parts.pareto import ParetoTail
from osda.recognizers.parts.recognizer import RawScores, Recognizer

_ADMM_PENALTY = 0.15
_RELAXATION = 1.7


@parameters
class SROSR(Recognizer):
    """Rebuilds a row from a few source rows, and rejects it if its class's residual is extreme.

    Zhang and Patel, "Sparse Representation-based Open Set Recognition". The class whose rows leave the least residual
    wins. The unknown score is the Pareto probability of so high a residual, plus a part of that of so low a sum of the
    other classes' residuals.

    Parameters
    ----------
    sparsity : float
        The lasso's penalty, for rows of length 1.
    candidates : int
        The lasso chooses among this many source rows, those most in line with the row.
    steps : int
        Steps of the lasso's solver.
    tail_share : float
        The share of held-out residuals that a tail is fitted to.
    mismatch_weight : float
        The weight of the other classes' residuals in the score.
    """

    keeps_source_rows: ClassVar[bool] = True
    centres_rows: ClassVar[bool] = False
    min_classes: ClassVar[int] = 2
    quick_settings: ClassVar[Mapping[str, Any]] = {"candidates": 8, "steps": 5}

    keep: Share = KEEP
    sparsity: Positive = 0.01
    candidates: Count = 48
    steps: Count = 40
    tail_share: Level = 0.25
    mismatch_weight: NonNegative = 0.3

    def _tune(self, X: Array, y: Array, rng: np.random.Generator) -> None:
        """Each row is left out alone: residuals change with the number of atoms, so a smaller fit would mislead."""
        self._learn(X, y, rng)
        counts = np.bincount(y)
        tested = np.flatnonzero(counts[y] >= min(counts.max(), 2))
        tested = tested[sample_rows(len(tested), MOST_HELD_OUT, rng)]
        residuals, codes = self._residuals(X[tested], tested if counts.max() > 1 else None), y[tested]
        own, n_classes = residuals[np.arange(len(codes)), codes], residuals.shape[1]
        self.matched_, self.mismatched_ = (
            ParetoTail.stack(
                ParetoTail.fit(values, max(round(self.tail_share * len(values)), 1))
                for values in per_class(statistic, codes, n_classes, fewest=40)
            )
            for statistic in (own, own - residuals.sum(axis=1))
        )
        self._held_out = self._scores_of(residuals), codes

    def _held_out_scores(self, X: Array, y: Array, rng: np.random.Generator) -> tuple[RawScores, Array]:
        held_out: tuple[RawScores, Array] = self.__dict__.pop("_held_out")
        return held_out

    def _learn(self, X: Array, y: Array, rng: np.random.Generator) -> None:
        self.atoms_, self.codes_ = unit(X), y

    def _residuals(self, X: Array, left_out: Array | None = None) -> Array:
        """What each class's part of a row's code leaves of it, at length 1. No row may use its ``left_out`` atom."""
        size = min(self.candidates, len(self.atoms_) - (left_out is not None))
        at_once = int(np.clip(2**23 // (size * max(X.shape[1], size)), 1, 256))
        barred = np.empty((len(X), 0), dtype=int) if left_out is None else left_out[:, None]
        return np.vstack([self._block_residuals(unit(X[part]), size, barred[part]) for part in chunks(len(X), at_once)])

    def _block_residuals(self, rows: Array, size: int, barred: Array) -> Array:
        cosines = rows @ self.atoms_.T
        # Rounded, so that copies of a source row tie in the same way in any batch.
        misalignment = -np.abs(cosines).astype(np.float32)
        if barred.size:
            np.put_along_axis(misalignment, barred, np.inf, axis=1)
        chosen = np.argpartition(misalignment, size - 1, axis=1)[:, :size]
        cosines, codes = np.take_along_axis(cosines, chosen, axis=1), self.codes_[chosen]
        grams = np.array([(atoms := self.atoms_[row]) @ atoms.T for row in chosen])
        weights = lasso(grams, cosines, self.sparsity, self.steps)
        within_class = np.where(codes[:, :, None] == codes[:, None], grams, 0)
        changes = weights * ((within_class @ weights[..., None])[..., 0] - 2 * cosines)
        squares = np.ones((len(rows), self.codes_.max() + 1))
        np.add.at(squares, (np.arange(len(rows))[:, None], codes), changes)
        return unit(np.sqrt(np.maximum(squares, 0)))

    def _raw_scores(self, X: Array) -> RawScores:
        return self._scores_of(self._residuals(X))

    def _scores_of(self, residuals: Array) -> RawScores:
        others = residuals.sum(axis=1, keepdims=True) - residuals
        scores = self.matched_.probability(residuals) + self.mismatch_weight * self.mismatched_.probability(-others)
        return RawScores(-residuals, scores[np.arange(len(scores)), residuals.argmin(axis=1)])


def lasso(grams: Array, products: Array, penalty: float, steps: int) -> Array:
    """For each row x and its atoms A, the c that minimises ``|x - cA|^2 / 2 + penalty * |c|_1``, by relaxed ADMM.

    It takes each ``A @ A.T`` and ``A @ x``. The number of steps is fixed, so no row's code depends on another's.
    """
    inverses = np.linalg.inv(grams + _ADMM_PENALTY * np.eye(grams.shape[1]))
    sparse, dual = np.zeros_like(products), np.zeros_like(products)
    for _ in range(steps):
        dense = (inverses @ (products + _ADMM_PENALTY * (sparse - dual))[..., None])[..., 0]
        moved = _RELAXATION * dense + (1 - _RELAXATION) * sparse + dual
        dual = moved.clip(-penalty / _ADMM_PENALTY, penalty / _ADMM_PENALTY)
        sparse = moved - dual
    return sparse
