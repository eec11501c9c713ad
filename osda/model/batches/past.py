"""What an earlier model brings to a batch."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from osda.contract.estimator import OpenSetEstimator
from osda.core.arrays import Array
from osda.core.labels import is_missing, match
from osda.core.typed_names import TypedNames
from osda.model.batches.clusters import Clusters
from osda.model.batches.evidence import refuted
from osda.model.batches.history import History


@dataclass(frozen=True)
class Past:
    """If the batch is the earlier model's own last one, this round replaces that one, whose answers are set aside.

    Attributes
    ----------
    method
        The earlier model's.
    classes
        Those of its classes that are still wanted.
    given
        For each row of the batch, the label that the user gave it before, or ``None``.
    clusters
        Of a round that is replaced, only the groups are left, for their numbers.
    batches, n_numbers
        The batches before this one, and how many numbers have been given to groups.
    """

    method: OpenSetEstimator
    classes: Array
    given: Array
    clusters: Clusters
    batches: list[dict[str, Any]]
    n_numbers: int

    @classmethod
    def of(cls, method: OpenSetEstimator, clusters: Clusters, history: History, given: Array, digest: str) -> "Past":
        """``clusters`` are of the wanted classes, and ``digest`` is the batch's."""
        batches = history.batches[:-1] if digest == history.digest else history.batches
        classes, given = pd.unique(clusters.labels[~clusters.is_unknown]), given.copy()
        given[~is_missing(given) & (match(given, classes) < 0)] = method.unknown_label_
        clusters = clusters.take((clusters.batches <= len(batches)) | clusters.is_unknown)
        return cls(method, classes, given, clusters, batches, history.group_numbers.n_used)

    @property
    def earlier(self) -> Clusters:
        return self.clusters.take(self.clusters.batches <= len(self.batches))

    def with_labels(self, labels: Array, X: Any) -> "Past":
        """After the user's ``labels`` for the batch ``X``, which win over the earlier ones, and may refute clusters."""
        meant = TypedNames.of(labels, self.classes.tolist(), self.method.unknown_label_).labels
        given = np.where(is_missing(meant), self.given, meant)
        if not len(rows := np.flatnonzero(~is_missing(given))):
            return self
        return replace(self, given=given, clusters=self.clusters.take(~refuted(self.clusters, X[rows], given[rows])))

    def y_target(self, labels: Array) -> Array:
        """``labels`` and the earlier ones. A class that was set aside comes back by them, and is no slip."""
        labels = np.where(is_missing(labels), self.given, labels)
        for row in np.flatnonzero(
            (match(labels, self.classes) >= 0) & (match(labels, pd.unique(self.clusters.labels)) < 0)
        ):
            labels[row] = f"new: {labels[row]}"
        return labels
