"""Anchors: the target rows that each class claims most surely. They set the scale for all the others."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from osda.arrays import Array, class_means, unit
from osda.storage.state import stored

from .votes import Votes

SHARE1, SHARE2, MOVES, AV = 0.2, 0.4, 2, 0.0


@stored
@dataclass(frozen=True)
class AnchorClasses:
    """The source's classes: a unit mean each, and the typical cosine of their own rows to it."""

    means: Array
    tightness: Array

    @classmethod
    def of(cls, source: Array, y: Array) -> "AnchorClasses":
        means = class_means(source, y, y.max() + 1)
        lengths = np.linalg.norm(means, axis=1)
        return cls(unit(means), np.maximum((lengths + np.median(lengths)) / 2, 0.05))

    def fit_of(self, rows: Array) -> Array:
        """How well each row fits each class, where a typical source row of that class has 1."""
        fit: Array = rows @ self.means.T / self.tightness
        return fit


@dataclass(frozen=True)
class Match:
    """The target's rows, matched to the classes.

    Attributes
    ----------
    prototypes : ndarray of shape (n_classes, n_dims)
        Each class's mean, moved halfway to its anchors.
    presence : ndarray of shape (n_classes,)
        The probability that a class's anchors really are of that class.
    nearest : ndarray of shape (n_target,)
        Each row's class, were it known.
    anchors : ndarray
        The rows that anchor the classes that seem present.
    likeness, support : ndarray of shape (n_target,)
        A row's cosine to its prototype, and the root of its votes from that class. A typical anchor has 1 of each.
    """

    prototypes: Array
    presence: Array
    nearest: Array
    anchors: Array
    likeness: Array
    support: Array

    @classmethod
    def find(cls, classes: AnchorClasses, target: Array, smoothed: Array, votes: Votes) -> "Match":
        """Match twice. The first match tells how many rows a class really has, and so how many anchors to take."""
        fit = classes.fit_of(target)
        first = cls._with_anchors(classes, fit, smoothed, votes, None)
        accepted = np.bincount(first.nearest, first.score > split_in_two(first.score), len(classes.means))
        return cls._with_anchors(classes, fit, smoothed, votes, SHARE2 * accepted)

    @property
    def score(self) -> Array:
        score: Array = (self.likeness + self.support) / 2
        return score

    @property
    def is_present(self) -> Array:
        return _is_present(self.presence)

    @classmethod
    def _with_anchors(
        cls, classes: AnchorClasses, fit: Array, smoothed: Array, votes: Votes, wanted: Array | None
    ) -> "Match":
        prototypes, n_classes, rows = classes.means, len(classes.means), np.arange(len(smoothed))
        for moves_left in range(MOVES, -1, -1):
            cosines = smoothed @ prototypes.T
            nearest = cosines.argmax(axis=1)
            cosine = cosines[rows, nearest]
            quota = SHARE1 * np.bincount(nearest, minlength=n_classes) if wanted is None else wanted
            anchors = np.flatnonzero(
                rank_in_class(
                    cosine + AV * np.sqrt(votes.density / (votes.density.max(axis=0) + 1e-9))[rows, nearest], nearest
                )
                < np.maximum(quota.astype(int), 1)[nearest]
            )
            if moves_left:
                prototypes = unit(classes.means + unit(class_means(smoothed[anchors], nearest[anchors], n_classes)))

        own_votes = votes.density[rows, nearest]
        columns = np.column_stack([cosine, fit[rows, nearest], own_votes, votes.density.sum(axis=1)])
        top, anchor_fit, own, total = class_means(columns[anchors], nearest[anchors], n_classes).T
        # True anchors lie where the source's rows do, and their votes come from their own class.
        presence = expit(9.4 * anchor_fit + 6.4 * own / (total + 1e-9) - 8.7) * np.isin(np.arange(n_classes), nearest)
        is_present = _is_present(presence)
        anchors = anchors[is_present[nearest[anchors]]]
        likeness = cosine / max(np.median(top[is_present]), 0.1)
        support = np.minimum(np.sqrt(own_votes / (np.median(own_votes[anchors]) + 1e-9)), 1.2)
        return cls(prototypes, presence, nearest, anchors, likeness, support)


def rank_in_class(values: Array, codes: Array) -> Array:
    """0 for the largest value of each class, 1 for the next, and so on."""
    order = np.lexsort((-values, codes))
    ranks = np.empty(len(order), dtype=int)
    ranks[order] = np.arange(len(order)) - np.searchsorted(codes[order], codes[order])
    return ranks


def split_in_two(scores: Array) -> float:
    """The cut midway between the mean of the scores below it and the mean of those above."""
    cut = 0.68
    for _ in range(20):
        low = scores < cut
        if low.all() or not low.any():
            break
        cut = float(scores[low].mean() + scores[~low].mean()) / 2
    return cut


def _is_present(presence: Array) -> Array:
    is_present: Array = presence >= presence.max() / 2
    return is_present
