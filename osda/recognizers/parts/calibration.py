"""Thresholds and scales from the source alone. Every score here is an unknown score: higher is more unknown."""

from collections.abc import Callable, Iterator
from itertools import islice

import numpy as np
from scipy.optimize import minimize_scalar

from osda.core.arrays import Array

# The share of held-out source rows that a default threshold accepts. At the customary 0.95, the threshold lies among
# the source's own outliers, which many scores rank above a new class.
KEEP = 0.88
N_FOLDS = 5
MOST_HELD_OUT = 2000


def folds(y: Array, rng: np.random.Generator) -> Iterator[tuple[Array, Array]]:
    """Hold out each fifth of every class in turn: a mask of the rows to fit, and the indices of those to test.

    The folds stop once they have tested 2,000 rows. A class's only row is always fitted, and is tested only if no class
    has more. ``StratifiedKFold`` would refuse a source with under five rows a class, and leave a lone row unfitted.
    """
    counts = np.bincount(y)
    if counts.max() == 1:
        yield np.ones(len(y), dtype=bool), np.arange(len(y))
        return
    shuffled = rng.permutation(np.flatnonzero(counts[y] > 1))
    by_class = shuffled[np.argsort(y[shuffled], kind="stable")]
    for fold in range(min(N_FOLDS, len(by_class))):
        tested = rng.permutation(by_class[fold::N_FOLDS])[:MOST_HELD_OUT]
        yield np.bincount(tested, minlength=len(y)) == 0, tested
        if (fold + 1) * len(tested) >= MOST_HELD_OUT:
            return


def out_of_fold(
    score: Callable[[Array, Array], Array], y: Array, rng: np.random.Generator, n_folds: int = N_FOLDS
) -> tuple[Array, Array]:
    """What ``score(fitted, tested)`` gives for the tested rows of the first ``folds``, and those rows' codes.

    Every class occurs: one that no fold tests has a row scored by a fit that has seen it.
    """
    splits = list(islice(folds(y, rng), n_folds))
    untested = np.setdiff1d(y, np.concatenate([y[tested] for _, tested in splits]))
    splits[0] = splits[0][0], np.append(splits[0][1], np.unique(y, return_index=True)[1][untested])
    return np.concatenate([score(*split) for split in splits]), np.concatenate([y[tested] for _, tested in splits])


def is_of_class(y: Array, n_classes: int) -> Array:
    """A mask with a row per code and a column per class."""
    mask: Array = y[:, None] == np.arange(n_classes)
    return mask


def quantile_threshold(scores: Array, keep: float) -> float:
    """The threshold that accepts the share ``keep`` of fresh rows, given the scores of held-out known rows."""
    return float(np.quantile(scores, keep, method="weibull")) + 1e-9  # ties are accepted, however they round


def per_class(values: Array, y: Array, n_classes: int, fewest: int = 10) -> list[Array]:
    """Each class's own values. One with under ``fewest`` takes those of all classes together."""
    groups = (values[y == code] for code in range(n_classes))
    return [own if len(own) >= fewest else values for own in groups]


def class_thresholds(scores: Array, y: Array, n_classes: int, keep: float) -> Array:
    """``quantile_threshold`` for each class."""
    return np.array([quantile_threshold(own, keep) for own in per_class(scores, y, n_classes)])


def cross_class_splits(y: Array, rng: np.random.Generator) -> Iterator[tuple[Array, Array, Array]]:
    """Three times, let a third of the classes act as unknown. Under three classes, there is no split.

    Each gives a mask of the rows to fit, the indices of those to test, and a mask of the rows that act as unknown.
    """
    classes = rng.permutation(np.unique(y))
    if len(classes) < 3:
        return
    fitted, tested = next(folds(y, rng))
    for third in np.array_split(classes, 3):
        acts_unknown = np.isin(y, third)
        if acts_unknown[tested].any() and not acts_unknown[tested].all():
            yield fitted & ~acts_unknown, tested, acts_unknown


def best_threshold(scores: Array, known: Array, correct: Array | None = None) -> float:
    """The threshold with the best open-set F1: ``correct`` rows that it accepts, against all that are ``known``."""
    distinct, position = np.unique(scores, return_inverse=True)
    n_accepted, n_right = (
        np.bincount(position, rows).cumsum() for rows in (None, known if correct is None else correct)
    )
    return _cut_above(distinct, np.argmax(n_right / (n_accepted + known.sum())))


def youden_threshold(scores: Array, known: Array) -> float:
    """The threshold with the largest sum of recall and true-negative rate."""
    from sklearn.metrics import roc_curve

    if known.all():
        return float(scores.max())
    false_rate, recall, thresholds = roc_curve(known, -scores, drop_intermediate=False)
    return _cut_above(-thresholds[1:], np.argmax((recall - false_rate)[1:]))


def _cut_above(ascending: Array, position: np.intp) -> float:
    """Midway to the next score, if there is one."""
    return float(ascending[position : position + 2].mean())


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
