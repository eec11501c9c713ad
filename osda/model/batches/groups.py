"""Groups of unknowns that come back: finding them in a batch, and giving them the numbers that they had."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from osda.contract import registry
from osda.contract.estimator import OpenSetEstimator
from osda.contract.scores import Decisions
from osda.core.arrays import Array
from osda.core.errors import InputError, silenced
from osda.core.labels import is_missing, match
from osda.model.batches.clusters import NO_GROUP, Clusters

_NOT_SEEN = -2
_FEWEST_TO_PART = 5


@dataclass
class Search:
    """Looks for the remembered groups in a batch, whatever its shift, by adapting to it with each group as a class.

    ``labels`` are those that the user gave the rows of ``X``, or ``None``.
    """

    clusters: Clusters
    X: Any
    labels: Array
    seed: int | None

    def groups_of(self, rows: Array, least_confidence: float = 0) -> Array:
        """For these rows of the batch, the number of the remembered group that each is of, or ``_NOT_SEEN``."""
        if not len(rows) or self._method is None:
            return np.full(len(rows), _NOT_SEEN)
        decisions, clusters = self._method.decide(self.X[rows]), self.clusters
        groups = np.full(clusters.kinds.max() + 2, _NOT_SEEN)
        groups[clusters.kinds[clusters.is_unknown]] = clusters.groups[clusters.is_unknown]
        return np.where(decisions.confidence >= least_confidence, groups[decisions.label], _NOT_SEEN)

    @cached_property
    def named(self) -> Array:
        """The groups whose labelled rows in this batch mostly have the name of a class."""
        told = np.flatnonzero(~is_missing(self.labels))
        is_named = match(self.labels[told], self.clusters.labels[self.clusters.is_unknown][:1]) < 0
        if not is_named.any():
            return told[:0]
        votes = pd.Series(is_named).groupby(self.groups_of(told)).mean()
        return np.setdiff1d(votes.index[votes > 0.5], [_NOT_SEEN])

    @cached_property
    def _method(self) -> OpenSetEstimator | None:
        clusters, kinds = self.clusters, self.clusters.kinds
        if not clusters.is_unknown.any():
            return None
        rows, places = clusters.draw(np.random.default_rng(self.seed))
        told = np.append(kinds[~clusters.is_unknown], -1)[match(self.labels, clusters.labels[~clusters.is_unknown])]
        method: OpenSetEstimator = registry.create(random_state=self.seed)
        try:
            with silenced():
                return method.fit(rows, kinds[places], X_target=self.X, y_target=told)
        except InputError:  # more classes than it takes
            return None


@dataclass(frozen=True)
class GroupNumbers:
    """From a method's own groups to the numbers that last from batch to batch.

    Attributes
    ----------
    numbers
        For each of the method's groups.
    others
        Remembered groups that the method has no group for. They keep the unknown rows that lie within their clusters.
    n_used
        Numbers below this have been given out.
    """

    numbers: Array
    others: Array
    n_used: int

    @classmethod
    def of(
        cls, groups: Array, voters: Array, search: Search | None, n_groups: int, n_used: int
    ) -> tuple["GroupNumbers", Array]:
        """From the method's ``groups`` for a batch, and the places of a sample. Also gives each row's number."""
        voters = voters[groups[voters] >= 0]
        seen_as = search.groups_of(voters) if search else np.full(len(voters), _NOT_SEEN)
        numbers = np.zeros(n_groups, dtype=int)
        for group in range(n_groups):
            own = seen_as[groups[voters] == group]
            if 2 * np.sum(own >= 0) > len(own):
                numbers[group] = np.bincount(own[own >= 0]).argmax()
            else:
                numbers[group], n_used = n_used, n_used + 1
        # The method may have merged a group that came back with another.
        merged = np.setdiff1d(np.flatnonzero(np.bincount(seen_as[seen_as >= 0]) >= _FEWEST_TO_PART), numbers)
        of_rows, is_parted = np.append(numbers, NO_GROUP)[groups], np.isin(seen_as, merged)
        of_rows[voters[is_parted]] = seen_as[is_parted]
        return cls(numbers, numbers[:0], n_used), of_rows

    def among(self, clusters: Clusters) -> "GroupNumbers":
        return replace(self, others=np.setdiff1d(clusters.groups[clusters.groups >= 0], self.numbers))

    def apply(self, decisions: Decisions, X: Any, clusters: Clusters | None) -> Decisions:
        """``decisions`` for the rows ``X``, with the lasting numbers. Each row's depends on that row alone."""
        groups, rows = decisions.group.copy(), np.flatnonzero(decisions.group >= 0)
        if not len(rows):
            return decisions
        groups[rows] = np.append(self.numbers, self.n_used + np.arange(groups.max() + 1))[groups[rows]]
        if clusters and len(self.others):
            distances, places = clusters.nearest(X[rows])
            is_claimed = np.isin(clusters.groups[places], self.others) & (distances < clusters.reach)
            groups[rows[is_claimed]] = clusters.groups[places[is_claimed]]
        return replace(decisions, group=groups)
