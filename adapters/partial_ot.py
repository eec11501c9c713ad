"""Unbalanced optimal transport from the target to the source's classes."""

import warnings
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar

import numpy as np
from annotated_types import Ge
from pydantic import NonNegativeInt

from osda.contract.estimator import OpenSetEstimator, parameters
from osda.contract.scores import Scores
from osda.contract.settings import Positive, Share
from osda.contract.training_data import TrainingData
from osda.core.arrays import Array, class_means, sample_rows, unit
from osda.core.scaling import Scaler
from osda.core.special import logsumexp, softmax

from .kernel_map import KernelMap

_MOST_TARGET_ROWS = 20_000
# A smaller target says too little about its own mean, its class proportions, or where its rows fall into two groups.
_FEW_ROWS = 20
# How far the target's mean may lie along the way from the source's mean to one class's.
_LOPSIDED = 0.5
# Ratios of cosine similarities, and a number of deviations: see ``unmoved_cut``.
_APART_BELOW, _ALIKE_ABOVE, _STRAY_BELOW, _NEVER_MOVED_BELOW = 0.47, 0.56, 0.8, 0.3
_STRAY_DEVIATIONS = 4
# Under a wider kernel all rows are similar, and those ratios never tell two groups apart.
_KERNEL_WIDTH = 0.7


@parameters
class PartialOT(OpenSetEstimator):
    """Transports the target to the source's class prototypes, and calls unknown the rows that stay behind.

    The transport is entropic and unbalanced: Chizat, Peyré, Schmitzer and Vialard, "Scaling Algorithms for Unbalanced
    Transport Problems", 2018. A row's unknown score is its cosine cost of reaching a class, net of the class's dual
    potential. The mass that the row sends falls exponentially with it.

    Parameters
    ----------
    entropy : float
        The weight of the entropic term.
    row_penalty, class_penalty : float
        The cost of a row sending, and of a class receiving, other than its even share of mass.
    rounds : int
        Updates of the prototypes.
    step : float
        How far a prototype lies from its source mean towards the mean of the rows that reach it.
    """

    needs_target: ClassVar[bool] = True
    quick_settings: ClassVar[Mapping[str, Any]] = {"rounds": 1}

    entropy: Annotated[float, Ge(0.005)] = 0.03  # below that, exp(-cost / entropy) leaves double precision
    row_penalty: Positive = 0.1
    class_penalty: Positive = 0.03
    rounds: NonNegativeInt = 3
    step: Share = 0.5

    def _fit(self, data: TrainingData) -> None:
        source, target = data.X, data.X_target[sample_rows(len(data.X_target), _MOST_TARGET_ROWS, data.rng)]
        self.kernel_map_ = KernelMap.fit(source, data.y, data.rng, _KERNEL_WIDTH)
        self.standardiser_ = None if self.kernel_map_ else _shared_standardiser(source, data.y, target)
        source, target = self._directions(source), self._directions(target)
        self.prototypes_ = anchors = unit(class_means(source, data.y, data.n_classes))
        typical = float(np.median(np.einsum("ij,ij->i", source, anchors[data.y])))
        for round_ in range(self.rounds + 1):
            self.potentials_ = self._class_potentials(1 - target @ self.prototypes_.T)
            scores = self._transport(target)
            self.threshold_ = unmoved_cut(scores.unknown, typical)
            if round_ < self.rounds:
                moved = scores.unknown <= self.threshold_
                classes = scores.known[moved].argmax(axis=1)
                counts = np.bincount(classes, minlength=data.n_classes)[:, None]
                step = self.step * counts / (counts + 1)  # a lone row must not drag a prototype onto itself
                reached = unit(class_means(target[moved], classes, data.n_classes))
                self.prototypes_ = unit((1 - step) * anchors + step * reached)
        self.score_scale_ = 0.05

    def _score(self, X: Array) -> Scores:
        return self._transport(self._directions(X))

    def _directions(self, X: Array) -> Array:
        mapping: Any = self.kernel_map_ or self.standardiser_
        return unit(mapping(X))

    def _class_potentials(self, costs: Array) -> Array:
        """The classes' dual potentials, about their mean by mass. They fix the plan's row for any row of costs."""
        from ot.unbalanced import sinkhorn_unbalanced

        rows, classes = (np.full(size, 1 / size) for size in costs.shape)
        penalties = (self.row_penalty, self.class_penalty * _trust(len(costs)))
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            plan, log = sinkhorn_unbalanced(rows, classes, costs.astype(np.float64), self.entropy, penalties, log=True)
        potentials: Array = self.entropy * (log["logv"] - np.average(log["logv"], weights=plan.sum(axis=0)))
        return potentials

    def _transport(self, directions: Array) -> Scores:
        gains = (self.potentials_ + directions @ self.prototypes_.T - 1) / self.entropy
        return Scores(softmax(gains, axis=1), -self.entropy * logsumexp(gains, axis=1))


def unmoved_cut(costs: Array, source_similarity: float) -> float:
    """The cost above which a row counts as left behind.

    Otsu's cut splits any sample in two. It stands if the dearer group is far less similar to the prototypes than the
    cheaper one. As the two grow alike the target may hold no unknowns, and the cut rises to leave only strays behind.
    A row far less similar than the source's own rows is always left behind, for the target may hold no knowns.
    """
    if len(costs) < _FEW_ROWS:
        return 1 - _APART_BELOW * source_similarity
    ordered, n_low = np.sort(costs), np.arange(1, len(costs))
    split = 1 + np.argmax(np.cumsum(ordered - ordered.mean())[:-1] ** 2 / (n_low * n_low[::-1]))
    cheap, dear = ordered[:split], ordered[split:]
    cut = (cheap[-1] + dear[0]) / 2
    similarity = max(1 - cheap.mean(), 1e-6)
    stray = max(cut, cheap.mean() + _STRAY_DEVIATIONS * cheap.std(), 1 - _STRAY_BELOW * similarity)
    cut = np.interp((1 - dear.mean()) / similarity, [_APART_BELOW, _ALIKE_ABOVE], [cut, stray])
    return float(min(cut, 1 - _NEVER_MOVED_BELOW * source_similarity))


def _trust(n_rows: int) -> float:
    return n_rows / (n_rows + _FEW_ROWS)


def _shared_standardiser(source: Array, y: Array, target: Array) -> Scaler:
    """Evens out the columns without blowing up nearly constant ones, and centres both domains on the target.

    A target that is mostly one class would lose it to its own mean, so it is centred on the source's.
    """
    mean = source.mean(axis=0, dtype=np.float64)
    offset = target.mean(axis=0, dtype=np.float64) - mean
    trust = _trust(len(target))
    deviation = np.sqrt(
        source.var(axis=0, dtype=np.float64) + trust * (target.var(axis=0, dtype=np.float64) + offset**2)
    )
    deviation += 0.3 * np.median(deviation[deviation > 0]) if deviation.any() else 1.0
    means = (class_means(source, y, y.max() + 1) - mean) / deviation
    towards_a_class = np.max(means @ (offset / deviation) / np.maximum(np.sum(means**2, axis=1), 1e-12))
    return Scaler(mean=mean + trust * offset * (towards_a_class < _LOPSIDED), deviation=deviation)
