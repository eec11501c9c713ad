"""Rows of a new batch that are like rows which the user once corrected.

A method that needed a correction would make the same mistake again, however well its source describes the case. So
such rows are given to it with that label.
"""

import numpy as np

from osda.core.arrays import Array, sample_rows
from osda.core.disclosure import FEWEST_SHARING
from osda.core.labels import is_missing, match
from osda.core.neighbours import nearest, squared_distances
from osda.model.batches.clusters import Clusters
from osda.model.batches.groups import Search

_SEARCHED_ROWS, _SURE, _PER_GROUP, _PER_OUTPOST = 3000, 0.7, 3, 10
_APART = 0.7  # of the distance to another class


def reminders(earlier: Clusters, search: Search) -> Array:
    """A label for a few of the batch's unlabelled rows, and ``None`` for the rest."""
    labels = np.full(len(search.labels), None)
    if earlier.is_taught.any():
        rows = sample_rows(len(labels), _SEARCHED_ROWS, np.random.default_rng(search.seed))
        rows = np.union1d(rows, np.flatnonzero(~is_missing(search.labels)))
        _mark_unknowns(labels, earlier.take(earlier.is_unknown & earlier.is_taught), search, rows)
        _mark_outposts(labels, earlier, search, rows)
        _mark_lone_classes(labels, earlier, search, rows)
    hinted, told = np.flatnonzero(~is_missing(labels)), np.flatnonzero(~is_missing(search.labels))
    if len(hinted) and len(told):
        labels[hinted[_are_contradicted(earlier, search, hinted, labels[hinted], told)]] = None
    return np.where(is_missing(search.labels), labels, np.array(None))


def _are_contradicted(clusters: Clusters, search: Search, hinted: Array, hints: Array, told: Array) -> Array:
    """A class may drift onto another's place, so a hint yields to a new label nearer than any other class was."""
    points = clusters.spread.whitened(*(clusters.points(search.X[rows]) for rows in (hinted, told)), clusters.means)
    distances, places = nearest(points[0], points[1], 1)
    differs = search.labels[told[places[:, 0]]] != hints
    to_others = squared_distances(points[0], points[2]).min(
        axis=1, initial=np.inf, where=hints[:, None] != clusters.labels
    )
    contradicted: Array = differs & (distances[:, 0] ** 2 < to_others)
    return contradicted


def _mark_unknowns(labels: Array, taught: Clusters, search: Search, rows: Array) -> None:
    """Of each group that was labelled unknown, and has no name now, the rows nearest to those that were labelled."""
    if not len(taught.groups):
        return
    groups = search.groups_of(rows, _SURE)
    for group in np.setdiff1d(np.intersect1d(taught.groups, groups), search.named):
        members, means = rows[groups == group], taught.means[taught.groups == group]
        distances = squared_distances(*taught.spread.whitened(means, taught.points(search.X[members])))
        labels[members[np.argsort(distances, axis=1)[:, : max(_PER_GROUP // len(means), 1)]]] = taught.labels[0]


def _mark_outposts(labels: Array, clusters: Clusters, search: Search, rows: Array) -> None:
    """The rows within each outpost, unless one of them is labelled now: the classes may have drifted."""
    if not len(outposts := _outposts(clusters)):
        return
    distances, places = clusters.nearest(search.X[rows])
    is_within = distances < clusters.reach
    for outpost in outposts:
        if is_missing(search.labels[rows[places == outpost]]).all():
            members = np.flatnonzero(is_within & (places == outpost))
            labels[rows[members[np.argsort(distances[members])[:_PER_OUTPOST]]]] = clusters.labels[outpost]


def _mark_lone_classes(labels: Array, clusters: Clusters, search: Search, rows: Array) -> None:
    """A class that is known from a row or two is placed too roughly to be found, so its nearest rows are marked."""
    kinds = clusters.kinds
    is_lone = clusters.is_taught & ~clusters.is_unknown & (np.bincount(kinds, clusters.counts) < FEWEST_SHARING)[kinds]
    if not is_lone.any():
        return
    (distances, places), reach = clusters.nearest(search.X[rows]), clusters.reach
    for lone in np.flatnonzero(is_lone):
        members = np.flatnonzero((places == lone) & (distances < reach))
        if is_missing(search.labels[rows[places == lone]]).all():
            labels[rows[members[np.argsort(distances[members])[:_PER_GROUP]]]] = clusters.labels[lone]


def _outposts(clusters: Clusters) -> Array:
    """The labelled clusters that lie well away from where their class was first seen."""
    codes, (means,) = match(clusters.labels, dict.fromkeys(clusters.labels)), clusters.spread.whitened(clusters.means)
    first = np.full(codes.max() + 1, clusters.batches.max())
    np.minimum.at(first, codes, clusters.batches)
    is_home = (clusters.batches == first[codes]) & ~clusters.is_unknown
    later = np.flatnonzero(~is_home & ~clusters.is_unknown)
    distances, is_own = np.sqrt(squared_distances(means[later], means[is_home])), codes[later, None] == codes[is_home]
    own, other = (distances.min(axis=1, initial=np.inf, where=side) for side in (is_own, ~is_own))
    is_away = own > np.maximum(clusters.reach, _APART * np.nan_to_num(other, posinf=0))
    # A class that left its home altogether has drifted, and will not stay where it went.
    parts = codes[later] + len(first) * clusters.batches[later]
    outposts: Array = later[clusters.is_taught[later] & is_away & np.isin(parts, parts[own <= clusters.reach])]
    return outposts
