"""The verdict and the user's labels, as a label for each target row to teach the head."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from osda.arrays import Array, class_means, unit
from osda.contract.training_data import UNLABELLED

from .groups import cluster
from .verdict import Verdict

_TOLD_WEIGHT = 5.0
REACH, TRUST = 0.8, 2.0


@dataclass(frozen=True)
class Lessons:
    """Soft labels of the target's rows.

    Attributes
    ----------
    labels : ndarray of shape (n_target, n_classes + n_groups)
        There is always one group, even if no row is in it.
    any_known : ndarray of shape (n_target,)
        The weight on "known, of whichever class".
    """

    labels: Array
    any_known: Array

    @classmethod
    def of(cls, verdict: Verdict, told: Array, n_classes: int) -> "Lessons":
        smoothed, log_odds, rows = verdict.smoothed, verdict.log_odds, np.arange(len(told))
        unknown = expit(log_odds)
        labels = np.zeros((len(told), n_classes + 1))
        # With no shift the source names a known row better than the row's neighbours do.
        labels[rows, verdict.match.nearest] = (1 - unknown) * (1 - verdict.sameness)
        labels[:, -1] = unknown
        any_known = (1 - unknown) * verdict.sameness
        groups = _groups(smoothed, log_odds > 0, verdict.class_size)

        if (is_told := told != UNLABELLED).any():
            advice = _advice(
                smoothed, told, np.where(log_odds > 0, groups, -1), len(verdict.match.prototypes), n_classes
            )
            total = 1 + advice.sum(axis=1)
            labels, any_known = (labels + advice) / total[:, None], any_known / total
            labels[is_told], any_known[is_told] = _TOLD_WEIGHT * np.eye(n_classes + 1)[told[is_told]], 0
            groups = _groups(smoothed, labels[:, -1] > 0.5, verdict.class_size)
        return cls(np.hstack([labels[:, :-1], labels[:, -1:] * np.eye(groups.max() + 1)[groups]]), any_known)


def _groups(smoothed: Array, is_unknown: Array, class_size: float) -> Array:
    """Each row's group, were it unknown. The largest is 0."""
    if not is_unknown.any():
        return np.zeros(len(smoothed), dtype=int)
    codes = cluster(smoothed[is_unknown], class_size)
    centres = unit(class_means(smoothed[is_unknown], codes, codes.max() + 1))
    groups: Array = (smoothed @ centres[np.argsort(-np.bincount(codes), kind="stable")].T).argmax(axis=1)
    return groups


def _advice(smoothed: Array, told: Array, groups: Array, n_source_classes: int, n_classes: int) -> Array:
    """The weight that the labelled rows lend to their labels at each row, where the verdict has 1.

    A label reaches the rows that the graph drew close to it, and a new name reaches the whole of its row's group.
    """
    teachers = np.flatnonzero(told != UNLABELLED)
    reach = expit(15 * (smoothed @ smoothed[teachers].T - REACH))
    names_group = (told[teachers] >= n_source_classes) & (told[teachers] < n_classes) & (groups[teachers] >= 0)
    reach += (groups[:, None] == groups[teachers]) & names_group
    advice: Array = TRUST * reach @ np.eye(n_classes + 1, dtype=reach.dtype)[told[teachers]]
    return advice
