"""Weighs the evidence on each target row, and says which are unknown."""

from dataclasses import dataclass

import numpy as np

from osda.arrays import Array, class_means, unit
from osda.neighbours import nearest

from .anchors import AnchorClasses, Match, rank_in_class, split_in_two
from .graph import Graph
from .groups import cluster, settle
from .votes import Votes

WEIGHTS = dict(
    bias=-0.5,
    likeness=-7.7,
    support=-4.5,
    cluster_score=-4.7,
    crowding=7.0,
    gap=4.5,
    absence=6.2,
    most_absent=27,
    no_new_class=-16.2,
    source_tightness=-11.4,
    target_tightness=15.5,
)


@dataclass(frozen=True)
class Verdict:
    """What the graph says of the target's rows.

    Attributes
    ----------
    smoothed : ndarray of shape (n_target, n_dims)
    evidence : dict of ndarray or float
        By name, as in ``WEIGHTS``.
    class_size : float
        The number of target rows in a typical known class.
    sameness : float
        1 if the known classes lie where they do in the source, and 0 under a clear shift.
    """

    graph: Graph
    smoothed: Array
    match: Match
    evidence: dict[str, Array | float]
    class_size: float
    sameness: float

    @classmethod
    def reach(cls, classes: AnchorClasses, source: Array, y: Array, target: Array, n_neighbors: int) -> "Verdict":
        n_classes = len(classes.means)
        graph = Graph.of(target, n_classes, n_neighbors)
        smoothed = graph.smooth(target)
        votes = Votes.cast(source, y, unit(target + smoothed), graph)
        match = Match.find(classes, target, smoothed, votes)

        score, anchors = match.score, match.anchors
        cut = split_in_two(score)
        class_size = max(float(np.median(np.bincount(match.nearest, score > cut, n_classes)[match.is_present])), 1)
        clusters = match.nearest.copy()
        clusters[score < cut] = n_classes + cluster(smoothed[score < cut], class_size)
        clusters = settle(smoothed, clusters)
        place = np.sqrt(np.minimum((rank_in_class(score, match.nearest) + 0.5) / class_size, 3))
        cluster_score, crowding = class_means(np.column_stack([score, place]), clusters, clusters.max() + 1)[clusters].T

        anchor_means = unit(class_means(smoothed[anchors], match.nearest[anchors], n_classes))
        agreement = np.median(np.sum(anchor_means * classes.means, axis=1)[match.is_present])
        sameness = float(np.clip((agreement - 0.85) / 0.1, 0, 1))
        evidence: dict[str, Array | float] = {
            "bias": 1.0,
            "likeness": match.likeness,
            "support": match.support,
            "cluster_score": cluster_score,
            "crowding": crowding,
            "gap": sameness * np.clip(np.log(votes.gap / np.median(votes.gap[anchors])), -1, 2),
            "absence": 1 - match.presence[match.nearest],
            "most_absent": max(0.7 - float(match.presence[np.unique(match.nearest)].mean()), 0),
            "no_new_class": max(_least_known_region(score, smoothed, class_size), 0.25),
            "source_tightness": float(np.median(classes.tightness)),
            "target_tightness": float(np.mean(np.sum(target * smoothed, axis=1))),
        }
        return cls(graph, smoothed, match, evidence, class_size, sameness)

    @property
    def log_odds(self) -> Array:
        """Above 0 for a row that is taken as unknown."""
        return np.asarray(sum(weight * self.evidence[name] for name, weight in WEIGHTS.items()))


def _least_known_region(score: Array, smoothed: Array, class_size: float) -> float:
    """The lowest mean score of any region nearly as large as a class. Stray rows cannot make it low; a new class does."""
    seeds = np.argsort(score)[:50]
    members = nearest(smoothed[seeds], smoothed, min(max(int(0.6 * class_size), 2), len(score)))[1]
    return float(score[members].mean(axis=1).min())
