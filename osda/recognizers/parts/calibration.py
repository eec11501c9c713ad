"""Thresholds and scales from the source alone. Every score here is an unknown score: higher is more unknown."""

from collections.abc import Iterator

import numpy as np
from scipy.optimize import minimize_scalar

from osda.arrays import Array, hold_out

_FEWEST_PER_CLASS = 10


def quantile_threshold(scores: Array, keep: float) -> float:
    """The threshold that accepts the share ``keep`` of fresh rows, given the scores of held-out known rows."""
    return float(np.quantile(scores, keep, method="weibull"))


def class_thresholds(scores: Array, y: Array, n_classes: int, keep: float) -> Array:
    """``quantile_threshold`` for each class. One with under ten scores takes that of all classes together."""
    groups = (scores[y == code] for code in range(n_classes))
    return np.array([quantile_threshold(own if len(own) >= _FEWEST_PER_CLASS else scores, keep) for own in groups])


def cross_class_splits(y: Array, rng: np.random.Generator) -> Iterator[tuple[Array, Array, Array]]:
    """Three times, let a third of the classes act as unknown: masks of the rows to fit, to test, and of those classes.

    Under three classes, there is no split.
    """
    classes = rng.permutation(np.unique(y))
    if len(classes) < 3:
        return
    held = hold_out(y, 0.2, rng)
    for third in np.array_split(classes, 3):
        acts_unknown = np.isin(y, third[: len(classes) - 2])
        if (held & acts_unknown).any() and (held & ~acts_unknown).any():
            yield ~held & ~acts_unknown, held, acts_unknown


def best_threshold(scores: Array, known: Array, correct: Array | None = None) -> float:
    """The threshold with the best open-set F1: ``correct`` rows that it accepts, against all that are ``known``."""
    cuts, n_accepted, n_right = _sweep(scores, known if correct is None else correct)
    return float(cuts[np.argmax(n_right / (n_accepted + known.sum()))])


def youden_threshold(scores: Array, known: Array) -> float:
    """The threshold with the largest sum of recall and true-negative rate."""
    cuts, n_accepted, n_known = _sweep(scores, known)
    return float(cuts[np.argmax(n_known / max(known.sum(), 1) - (n_accepted - n_known) / max((~known).sum(), 1))])


def _sweep(scores: Array, wanted: Array) -> tuple[Array, Array, Array]:
    """A cut midway above each distinct score, with the number of rows and of wanted rows that it accepts."""
    distinct, position = np.unique(scores, return_inverse=True)
    cuts = (distinct + np.append(distinct[1:], distinct[-1])) / 2
    return cuts, np.bincount(position).cumsum(), np.bincount(position, wanted).cumsum()


def score_scale(scores: Array, threshold: float) -> float:
    """The rise in score that multiplies the odds of unknown by e, if the typical known row has odds of 1 to 50."""
    return float(np.median(np.abs(scores - threshold)) / np.log(50)) or 0.1


def temperature(class_scores: Array, y: Array) -> float:
    """The T for which ``softmax(class_scores / T)`` has the least log loss on held-out rows.

    The labels are smoothed by one row in all, so that a faultless sample does not give certainty.
    """
    gaps = class_scores - class_scores.max(axis=1, keepdims=True)
    typical = float(np.median(-gaps[gaps < 0])) if gaps.any() else 1.0
    gaps = np.maximum(gaps / typical, -20)
    doubt = 1 / (len(y) + 1)
    fit = (1 - doubt) * gaps[np.arange(len(y)), y].mean() + doubt * gaps.mean()

    def loss(log_sharpness: float) -> float:
        sharpness = np.exp(log_sharpness)
        return float(np.log(np.exp(sharpness * gaps).sum(axis=1)).mean() - sharpness * fit)

    return typical / float(np.exp(minimize_scalar(loss, bounds=(-2, 6), options={"xatol": 1e-3}).x))
