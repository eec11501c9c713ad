"""OpenMax around several medoids for each class."""

from typing import ClassVar, Literal

import numpy as np

from osda.contract.estimator import parameters
from osda.contract.settings import Count
from osda.core.arrays import Array, class_means
from osda.recognizers.neural.rejection_rule import Outputs
from osda.recognizers.neural.scores.base import ClassifierScore
from osda.recognizers.neural.scores.tails import TailRule
from osda.recognizers.parts.distances import distances
from osda.recognizers.parts.prototypes import check_whitened_width, k_medoids, whitening
from osda.recognizers.parts.recognizer import RawScores


@parameters
class MedoidRule(TailRule, ClassifierScore):
    """A rule on the mean Mahalanobis distance from a row's activations to each class's medoids.

    Parameters
    ----------
    n_medoids : int
        For each class.
    activations
        The logits, or the ``"features"`` that the classifier's last layer reads.
    """

    keeps_source_rows: ClassVar[bool] = True

    n_medoids: Count = 3
    activations: Literal["logits", "features"] = "logits"

    def _positions(self, outputs: Outputs) -> Array:
        return outputs.logits if self.activations == "logits" else outputs.features

    def _learn(self, outputs: Outputs, y: Array, rng: np.random.Generator) -> None:
        if self.activations == "features":
            check_whitened_width(outputs.features.shape[1], "set activations='logits'")
        right, n_classes = self._rightly_named(outputs.logits, y), len(self.classes_)
        positions, y = self._positions(outputs)[right].astype(np.float64), y[right]
        self.whitening_ = whitening(positions - class_means(positions, y, n_classes)[y])
        members = [np.flatnonzero(y == code) for code in range(n_classes)]
        chosen = np.concatenate([rows[k_medoids(positions[rows], self.n_medoids, rng)] for rows in members])
        self.medoids_ = positions[chosen]
        self.averaging_ = class_means(np.eye(len(chosen)), y[chosen], n_classes).T
        self.tails_ = self._fit_tails(self._distances(positions), y)

    def _distances(self, positions: Array) -> Array:
        means: Array = distances(positions @ self.whitening_, self.medoids_ @ self.whitening_) @ self.averaging_
        return means

    def _openness(self, positions: Array) -> Array:
        """``max(0, 1 - sum s) - max s``, where s is the probability that a class includes the row."""
        apart = self._distances(positions)
        inclusion = np.exp(self.tails_.log_survival(apart))
        score = np.maximum(1 - inclusion.sum(axis=1), 0) - inclusion.max(axis=1)
        # That is flat at -1 short of the tails and at 1 beyond them. There, the distance orders the rows.
        into_tail = ((apart - self.tails_.origin) / self.tails_.law.scale).min(axis=1)
        ordered: Array = score + np.minimum(into_tail, 0) + np.where(score > 0, np.log(np.maximum(into_tail, 1)), 0)
        return ordered


@parameters
class MedoidOpenMax(MedoidRule):
    """Rejects a row whose activations are extreme for the medoids of every class.

    With s the probability that a class includes the row, the paper's knownness is max s - max(0, 1 - sum s), and it
    accepts above 0. Prakhya, Venkataram and Kalita, "Open set text classification using convolutional neural
    networks" (2017).
    """

    def _raw_scores(self, outputs: Outputs) -> RawScores:
        return RawScores(outputs.logits, self._openness(self._positions(outputs)))

    def _own_threshold(self, held_out: Outputs, y: Array) -> float:
        return 0.0
