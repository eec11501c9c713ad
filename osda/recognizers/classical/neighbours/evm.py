"""The Extreme Value Machine: a fitted radial profile around each source row."""

from typing import ClassVar

import numpy as np

from osda.contract.estimator import parameters
from osda.contract.settings import Count, Level, Positive
from osda.core.arrays import Array, chunks, sample_rows
from osda.core.special import logsumexp
from osda.recognizers.parts.distances import SAME_ROW, distances, extend_neighbours
from osda.recognizers.parts.incremental import RowKeeper
from osda.recognizers.parts.recognizer import RawScores
from osda.recognizers.parts.weibull import Weibull, doubt


@parameters
class EVM(RowKeeper):
    """Each source row includes its surroundings by a Weibull fit to its margins from the other classes.

    Rudd et al., "The Extreme Value Machine". The unknown score is ``ln(1 - ln P)``, where ``P`` is the best class's
    probability of inclusion. With ``keep=None``, a known row needs a probability of one half.

    Parameters
    ----------
    tail_size : int
        The number of nearest rows of other classes that a row's margins are measured to.
    margin : float, optional
        A margin is this share of the distance. By default it is the paper's one half, or up to 1 where rows lie so far
        apart, as in many dimensions, that half would not reach the nearest row of its own class for 95% of them.
    top : int
        A class's probability is the mean of this many of its rows' largest.
    cover : float, optional
        Keep only enough rows to include all of their class with this probability. ``None`` keeps all.
    """

    min_classes: ClassVar[int] = 2
    most_rows: ClassVar[int | None] = 50_000

    tail_size: Count = 50
    margin: Positive | None = None
    top: Count = 1
    cover: Level | None = 0.5

    def _tune(self, X: Array, y: Array, rng: np.random.Generator) -> None:
        self.threshold_ = doubt(np.log(0.5))
        self.margin_ = self.margin or self._reaching_margin(X, y, sample_rows(len(y), 300, rng))

    def _reaching_margin(self, X: Array, y: Array, sample: Array) -> float:
        to_rows, own = distances(X[sample], X), y[sample, None] == y
        neighbours = np.where(own & (to_rows > SAME_ROW), to_rows, np.inf).min(axis=1)
        tails = np.sort(np.where(own, np.nan, to_rows), axis=1)[:, : self.tail_size]
        shares = np.nan_to_num(neighbours / np.nanmean(tails, axis=1), posinf=0)
        return float(np.clip(np.quantile(shares, 0.95), 0.5, 1))

    def _start(self, n_features: int) -> None:
        super()._start(n_features)
        self.tails_: Array = np.zeros((0, self.tail_size))

    def _extend(self, X: Array, y: Array, rng: np.random.Generator) -> None:
        super()._extend(X, y, rng)
        tails = extend_neighbours(self.tails_, self.rows_, self.codes_)
        shape, scale, kept = np.empty(len(tails)), np.empty(len(tails)), []
        for code in range(self.codes_.max() + 1):
            own = np.flatnonzero(self.codes_ == code)
            laws = Weibull.fit(self.margin_ * tails[own][:, np.isfinite(tails[own]).all(axis=0)])
            shape[own], scale[own] = laws.shape, laws.scale
            kept.append(own[_cover(self.rows_[own], laws, self.cover)] if self.cover and code in y else own)
        rows = np.concatenate(kept)
        self.rows_, self.codes_, self.tails_ = self.rows_[rows], self.codes_[rows], tails[rows]
        self.laws_ = Weibull(shape[rows], scale[rows])

    def _raw_scores(self, X: Array) -> RawScores:
        hazards = self.laws_.log_hazard(distances(X, self.rows_))
        by_class = np.split(hazards, np.cumsum(np.bincount(self.codes_))[:-1], axis=1)
        return RawScores.of_best(-np.column_stack([self._class_doubt(own) for own in by_class]))

    def _class_doubt(self, log_hazards: Array) -> Array:
        top = min(self.top, log_hazards.shape[1])
        if top == 1:
            least: Array = np.logaddexp(0, log_hazards.min(axis=1))
            return least
        hazards = np.exp(np.minimum(np.partition(log_hazards, top - 1, axis=1)[:, :top], 700))
        mean: Array = doubt(logsumexp(-hazards, axis=1, b=1 / top))
        return mean


def _cover(rows: Array, laws: Weibull, probability: float) -> Array:
    """The indices of a few rows that include all the others: each time, the one that includes most of those left."""
    reach = laws.scale * (-np.log(probability)) ** (1 / laws.shape)
    included_by = np.vstack([distances(rows[block], rows) <= reach for block in chunks(len(rows), 512)])
    np.fill_diagonal(included_by, True)
    gains, left, chosen = included_by.sum(axis=0), np.ones(len(rows), dtype=bool), []
    while left.any():
        chosen.append(gains.argmax())
        newly = np.flatnonzero(left & included_by[:, chosen[-1]])
        gains -= included_by[newly].sum(axis=0)
        left[newly] = False
    return np.sort(chosen)
