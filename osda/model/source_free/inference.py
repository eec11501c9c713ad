"""Class statistics inferred from a classifier and the unlabelled target."""

from collections.abc import Callable
from typing import Any

import numpy as np

from osda.contract.features import FeatureSpace
from osda.core.arrays import Array, sample_rows, standardised, unit
from osda.core.disclosure import FEWEST_SHARING
from osda.core.errors import InputError
from osda.core.linear import LinearHead
from osda.core.neighbours import nearest_others
from osda.core.pca import principal_axes
from osda.model.source_free.statistics import ClassStatistics, Spread

_MOST_ROWS, _COMPONENTS, _NEIGHBOURS = 5000, 128, 5
_LINEARISED_ROWS = 500
_SUREST_SHARE = 0.25
_CLASS_SPREAD, _ADDED_SPREAD = 1.2, 0.7  # in steps between neighbours
_FEWEST_ROWS, _DRAWS = 10, 40


def infer_statistics(
    head_for: Callable[[Any], LinearHead], labels: Array, X_target: Any, rng: np.random.Generator
) -> ClassStatistics:
    """Where the source's classes probably lay.

    A penalised classifier's weights point from the middle of the classes towards each class. They tell neither where
    that middle is, nor how far the classes lie from it, nor how they spread, and the target supplies these. A class
    that the target lacks keeps its own direction, and so does not take over a new class.
    """
    _, X, space = _sample(X_target, rng)
    head = head_for(X[:: X.shape[0] // _LINEARISED_ROWS + 1])
    rows, logits = space.dense(X), head.logits(X)
    centred = rows - rows.mean(axis=0)
    axes = principal_axes(centred, _COMPONENTS, rng, iterations=2, floor=0).T

    weights = space.dense(head.weights.T - head.weights.T.mean(axis=0))
    given, surest, heights = _surest(rows, logits - logits.mean(axis=1, keepdims=True))
    middle = surest.mean(axis=0)
    reach = np.median(np.linalg.norm(surest - middle if len(surest) > 1 else centred, axis=1))
    points = centred @ axes.T
    # Weights favour the axes along which rows vary least, and a class's mean does not.
    means = middle + reach * unit(weights @ axes.T * points.std(axis=0)) @ axes
    # A class moves towards its surest rows, and farther if they score about as highly as those of the other classes.
    standing = heights / max(np.quantile(heights, 0.75), 1e-12)
    means[given] += np.interp(standing, (0.7, 0.9), (0.2, 0.6))[:, None] * (surest - means[given])

    counts, spread = np.full(len(labels), _DRAWS), _local_spread(rows, points, _CLASS_SPREAD, rng)
    return ClassStatistics(labels, counts, means.astype(rows.dtype), [], spread, space)


def statistics_from_answers(
    probabilities: Array, labels: Array, X_target: Any, rng: np.random.Generator
) -> ClassStatistics:
    """Each class about the target rows that a classifier finds likeliest to be of it: a column for each of ``labels``.

    The directions span those rows, so these statistics are for drawing from, and never for storing.
    """
    chosen, X, space = _sample(X_target, rng)
    rows, count = space.dense(X), int(_SUREST_SHARE * len(chosen) / probabilities.shape[1])
    ranked = np.argsort(-probabilities[chosen, : len(labels)], axis=0, kind="stable")
    surest = rows[ranked[: np.clip(count, FEWEST_SHARING, _DRAWS)].T]
    means = surest.mean(axis=1)
    directions = list((surest - means[:, None]) / surest.shape[1] ** 0.5)
    scaled = standardised(rows)
    spread = _local_spread(rows, scaled @ principal_axes(scaled, _COMPONENTS // 2, rng), _ADDED_SPREAD, rng)
    return ClassStatistics(labels, np.full(len(labels), _DRAWS), means, directions, spread, space)


def _sample(X_target: Any, rng: np.random.Generator) -> tuple[Array, Any, FeatureSpace]:
    """The places of some target rows, those rows, and their space."""
    if X_target.shape[0] < _FEWEST_ROWS:
        raise InputError(
            f"With no source data, the classes are located in the target, which needs at least {_FEWEST_ROWS} items "
            f"and has {X_target.shape[0]}. Add items, or adapt with labelled source data."
        )
    chosen = sample_rows(X_target.shape[0], _MOST_ROWS, rng)
    space = FeatureSpace.of(X_target[chosen], None, rng, private=False)
    return chosen, space.check(X_target[chosen]), space


def _local_spread(rows: Array, points: Array, steps: float, rng: np.random.Generator) -> Spread:
    neighbour = nearest_others(points, _NEIGHBOURS)[1][:, -1]
    return Spread.of((rows - rows[neighbour]) * steps, len(rows), rng)


def _surest(rows: Array, logits: Array) -> tuple[Array, Array, Array]:
    """The classes that the classifier gives any row and, for each, the mean and the mean logit of its surest rows."""
    nearest, means, heights = logits.argmax(axis=1), [], []
    for code in np.unique(nearest):
        given = np.flatnonzero(nearest == code)
        count = max(int(_SUREST_SHARE * min(len(given), len(rows) / logits.shape[1])), 2)
        surest = given[np.argsort(-logits[given, code])[:count]]
        means.append(rows[surest].mean(axis=0))
        heights.append(logits[surest, code].mean())
    return np.unique(nearest), np.stack(means), np.array(heights)
