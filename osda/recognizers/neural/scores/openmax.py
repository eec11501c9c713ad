"""OpenMax: logits revised by how far a row lies from each class's mean."""

from typing import Literal

import numpy as np

from osda.contract.estimator import parameters
from osda.contract.settings import Count, Share
from osda.contract.training_data import TrainingData
from osda.core.arrays import Array, class_means, unit
from osda.core.special import logsumexp, softmax
from osda.recognizers.neural.rejection_rule import Outputs, of_best_class
from osda.recognizers.neural.scores.base import ClassifierScore
from osda.recognizers.neural.scores.tails import TailRule
from osda.recognizers.parts.distances import distances
from osda.recognizers.parts.recognizer import RawScores

_SURELY_UNKNOWN = 100.0
_FEWEST_FOR_OWN_TAIL = 40


def revise(logits: Array, extremeness: Array, alpha: int) -> Array:
    """The logits, less what the ``alpha`` largest give up by rank and extremeness, and then the sum of that."""
    ranks = np.argsort(np.argsort(-logits, axis=1), axis=1)
    given_up = logits * extremeness * np.maximum(1 - ranks / min(alpha, logits.shape[1]), 0)
    return np.column_stack([logits - given_up, given_up.sum(axis=1)])


@parameters
class OpenMaxRule(TailRule):
    """The OpenMax layer, whose unknown score is the log odds of unknown.

    Under the paper's rule it is the probability of unknown less the winner's. So it is with a logit beyond the K known,
    which counts as unknown: the odds would then mostly tell how much a row resembles that one class.

    Parameters
    ----------
    alpha : int
        How many of the largest logits are revised.
    distance
        ``"eucos"`` is the paper's: the cosine distance plus the Euclidean over 200.
    least_probability : float
        With ``keep=None``, a row is unknown if unknown wins, or if the winner's probability is below this.
    most_extreme : float, optional
        Also reject a row whose best class finds it more extreme than this, which negative logits can hide.
    """

    alpha: Count = 10
    distance: Literal["euclidean", "cosine", "eucos"] = "euclidean"
    least_probability: Share = 0.0
    most_extreme: Share | None = None

    def _positions(self, outputs: Outputs) -> Array:
        """The vectors on which means and distances are taken."""
        return outputs.logits

    def _learn(self, outputs: Outputs, y: Array, rng: np.random.Generator) -> None:
        right = self._rightly_named(outputs.logits, y)
        positions = self._positions(outputs)[right].astype(np.float64)
        self.means_ = class_means(positions, y[right], outputs.logits.shape[1])
        self.tails_ = self._fit_tails(self._distances(positions), y[right])

    @property
    def _has_held_out_tails(self) -> bool:
        return self.keep is not None

    def _calibrate(self, held_out: Outputs, y: Array) -> None:
        # Training rows lie so near their means that fresh ones pass the tails, where the surest score as least known.
        if self._has_held_out_tails:
            right = held_out.logits.argmax(axis=1) == y
            rows = right if right.any() else ~right
            apart = self._distances(self._positions(held_out)[rows])
            self.tails_ = self._fit_tails(apart, y[rows], _FEWEST_FOR_OWN_TAIL)
        super()._calibrate(held_out, y)

    def _distances(self, positions: Array) -> Array:
        if self.distance == "euclidean":
            return distances(positions, self.means_)
        cosine: Array = 1 - unit(positions) @ unit(self.means_).T
        return cosine if self.distance == "cosine" else cosine + distances(positions, self.means_) / 200

    def _raw_scores(self, outputs: Outputs) -> RawScores:
        logits, n_known = outputs.logits, len(self.classes_)
        extremeness = self.tails_.probability(self._distances(self._positions(outputs)))
        revised = revise(logits, extremeness, self.alpha)
        if self.keep is None or logits.shape[1] > n_known:
            probabilities = softmax(revised, axis=1)
            rival = np.maximum(probabilities[:, n_known:].sum(axis=1), self.least_probability)
            score = rival - probabilities[:, :n_known].max(axis=1)
        else:
            score = logsumexp(revised[:, n_known:], axis=1) - logsumexp(revised[:, :n_known], axis=1)
        if self.most_extreme is not None:
            score = np.where(of_best_class(extremeness, logits) > self.most_extreme, _SURELY_UNKNOWN, score)
        return RawScores(logits[:, :n_known], score)

    def _quantile(self, held_out_scores: Array, keep: float) -> float:
        return min(super()._quantile(held_out_scores, keep), _SURELY_UNKNOWN - 1)

    def _own_threshold(self, held_out: Outputs, y: Array) -> float:
        return 0.0


@parameters
class OpenMax(OpenMaxRule, ClassifierScore):
    """Moves part of each logit to unknown, the more the further the row lies from that class's mean.

    Bendale and Boult, "Towards open set deep networks" (2016).
    """

    @property
    def _has_held_out_tails(self) -> bool:
        return super()._has_held_out_tails and not self._is_given

    def _learn_from_all(self, data: TrainingData) -> None:
        tails = self.tails_
        super()._learn_from_all(data)
        if self._has_held_out_tails:
            self.tails_ = tails
