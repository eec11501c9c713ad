"""RFSE: votes for the nearest class mean on random subsets of the features."""

from collections.abc import Mapping
from math import ceil
from typing import Any, ClassVar, Literal

import numpy as np
from scipy.spatial.distance import cdist

from osda.contract.estimator import parameters
from osda.contract.settings import Count
from osda.core.arrays import Array, unit
from osda.recognizers.parts.incremental import IncrementalRecognizer
from osda.recognizers.parts.prototypes import RunningMeans
from osda.recognizers.parts.recognizer import RawScores


@parameters
class RFSE(IncrementalRecognizer):
    """An ensemble that votes for the most similar class mean on random subsets of the features.

    Pritsos and Stamatatos, "Open-Set Classification for Automated Genre Identification". A class scores its share of
    the votes. A known row wins on most subsets, and an unknown one scatters them.

    Parameters
    ----------
    rounds : int
        The number of subsets.
    subset_size : int, optional
        By default a tenth of the features, and at least the square root of their number.
    similarity : {"cosine", "minmax"}
        ``"minmax"`` is the sum of minima over the sum of maxima.
    keep : float, optional
        With ``None``, a known row needs more than half of the votes.
    """

    min_classes: ClassVar[int] = 2
    centres_rows: ClassVar[bool] = False
    quick_settings: ClassVar[Mapping[str, Any]] = {"rounds": 5}

    rounds: Count = 100
    subset_size: Count | None = None
    similarity: Literal["cosine", "minmax"] = "cosine"

    def _tune(self, X: Array, y: Array, rng: np.random.Generator) -> None:
        n_features = X.shape[1]
        size = self.subset_size or ceil(max(n_features / 10, n_features**0.5))
        self.subsets_ = np.array([np.sort(rng.permutation(n_features)[:size]) for _ in range(self.rounds)])
        self.threshold_ = -0.5 - 1e-9

    def _start(self, n_features: int) -> None:
        self.means_ = RunningMeans.empty(n_features)

    def _extend(self, X: Array, y: Array, rng: np.random.Generator) -> None:
        self.means_ = self.means_.add(X, y)

    def _raw_scores(self, X: Array) -> RawScores:
        votes = np.zeros((len(X), len(self.means_.means)))
        for subset in self.subsets_:
            rows, means = X.take(subset, axis=1), self.means_.means[:, subset]
            similarity = unit(rows) @ unit(means).T if self.similarity == "cosine" else min_max(rows, means)
            # Ties share the vote, or a row that is empty on the subset would always back the first class.
            winners = similarity >= similarity.max(axis=1, keepdims=True) - 1e-12
            votes += winners / winners.sum(axis=1, keepdims=True)
        return RawScores.of_best(votes / len(self.subsets_))


def min_max(rows: Array, means: Array) -> Array:
    """The sum of minima over the sum of maxima. A negative value counts as a positive one in a column of its own."""
    sizes, gaps = np.abs(rows).sum(axis=1)[:, None] + np.abs(means).sum(axis=1), cdist(rows, means, "cityblock")
    similarity: Array = (sizes - gaps) / np.maximum(sizes + gaps, 1e-12)
    return similarity
