"""What a random sample of labelled items says of the whole target, with 90% intervals."""

from bisect import bisect_left
from dataclasses import dataclass

import numpy as np

from osda.core.arrays import Array
from osda.evaluation.metrics import Evaluation

_TAIL, _QUANTILES = 0.05, (np.arange(200) + 0.5) / 200

Interval = tuple[float, float]


@dataclass(frozen=True, kw_only=True)
class Audit(Evaluation):
    """The ``Evaluation`` of ``n_items`` items that were drawn at random from ``n_population``, with 90% intervals.

    ``accuracy`` is ``all``, and ``unknown_share`` is the share of the sample that is truly unknown. ``hos_interval``
    is ``None`` where ``hos`` is.
    """

    accuracy: float
    unknown_share: float
    hos_interval: Interval | None
    accuracy_interval: Interval
    unknown_share_interval: Interval
    n_population: int

    @classmethod
    def of(cls, sample: Evaluation, n_population: int) -> "Audit":
        right, actual = sample.sparse_confusion.diagonal(), sample.sparse_confusion.sum(axis=1)
        return cls(
            **vars(sample),
            accuracy=sample.all,
            unknown_share=sample.openness.items,
            hos_interval=None if sample.hos is None else _hos_interval(sample.hos, right, actual, n_population),
            accuracy_interval=share_interval(int(right.sum()), sample.n_items, n_population),
            unknown_share_interval=share_interval(int(actual[-1]), sample.n_items, n_population),
            n_population=n_population,
        )


def share_interval(found: int, n_drawn: int, n_population: int) -> Interval:
    """Exact for drawing without replacement: the shares under which ``found`` is in neither tail."""
    totals = range(found, n_population - (n_drawn - found) + 1)
    low = bisect_left(totals, True, key=lambda k: _chance(found, n_drawn, k, n_drawn, n_population) > _TAIL)
    high = bisect_left(totals, True, key=lambda k: _chance(0, found, k, n_drawn, n_population) <= _TAIL)
    return totals[low] / n_population, totals[high - 1] / n_population


def _chance(fewest: int, most: int, total: int, n_drawn: int, n_population: int) -> float:
    """Of drawing so many of the ``total`` items: the hypergeometric law. ``scipy.stats`` is slow to import."""
    found, rest = np.arange(max(fewest, n_drawn + total - n_population), min(most, total) + 1), n_population - total
    logs = _log_choices(total, found) + _log_choices(rest, n_drawn - found) - _log_choices(n_population, n_drawn)
    return round(float(np.exp(logs).sum()), 10)  # so that a chance of exactly 1 in 20 counts as that


def _log_choices(n: int, k: Array | int) -> Array:
    from scipy.special import betaln

    logs: Array = -np.log(n + 1) - betaln(n - k + 1, k + 1)
    return logs


def _hos_interval(hos: float, right: Array, actual: Array, n_population: int) -> Interval:
    """Quantiles of the harmonic mean of two independent proportions, OS* and UNK.

    OS* weighs each class that was seen alike, so it counts as a proportion of Kish's effective number of items. That
    number allows for the spread between classes too, which is what the classes that were not seen add.
    """
    if actual.sum() == n_population:
        return hos, hos
    seen = np.flatnonzero(actual[:-1])
    os_star = _plausible(float(np.mean(right[seen] / actual[seen])), len(seen) ** 2 / np.sum(1 / actual[seen]))
    unk = _plausible(right[-1] / actual[-1], actual[-1])[:, None]
    low, high = np.quantile(2 * os_star * unk / (os_star + unk), [_TAIL, 1 - _TAIL])
    return float(min(low, hos)), float(max(high, hos))


def _plausible(share: float, n_items: float) -> Array:
    """Equally likely values of a proportion, under Jeffreys' prior."""
    from scipy.special import betaincinv

    values: Array = betaincinv(share * n_items + 0.5, (1 - share) * n_items + 0.5, _QUANTILES)
    return values
