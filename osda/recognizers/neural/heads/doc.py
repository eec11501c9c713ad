"""Deep open classification."""

import numpy as np
from scipy.special import expit
from torch import Tensor, nn

from osda.contract.estimator import parameters
from osda.contract.settings import NonNegative, Share
from osda.core.arrays import Array
from osda.recognizers.neural.rejection_rule import Outputs, of_best_class
from osda.recognizers.neural.text import TextRecognizer
from osda.recognizers.parts.recognizer import RawScores


def one_vs_rest_loss(logits: Tensor, y: Tensor, smoothing: float) -> Tensor:
    """The binary cross-entropy of each class's sigmoid, summed over the classes."""
    wanted = nn.functional.one_hot(y, logits.shape[1]).to(logits.dtype) * (1 - smoothing) + smoothing / logits.shape[1]
    return nn.functional.binary_cross_entropy_with_logits(logits, wanted, reduction="sum") / len(y)


def class_thresholds(own_outputs: Array, y: Array, deviations: float) -> Array:
    """So many deviations below 1, for each class's outputs mirrored about 1, and never below a half."""
    spread = np.sqrt(np.bincount(y, (1 - own_outputs) ** 2) / np.bincount(y))
    thresholds: Array = np.maximum(0.5, 1 - deviations * spread)
    return thresholds


@parameters
class DOC(TextRecognizer):
    """Gives each class a sigmoid and a threshold of its own.

    The unknown score is how far the best class's log odds fall short of its threshold's. Shu, Xu and Liu, "DOC: deep
    open classification of text documents" (2017).

    Parameters
    ----------
    deviations : float
        How far below 1 a class's threshold lies, in deviations of its own rows' outputs. ``keep`` then moves all
        classes' thresholds alike.
    """

    smoothing: Share = 0.0
    deviations: NonNegative = 3.0

    def _loss(self, x: Tensor, y: Tensor) -> Tensor:
        return one_vs_rest_loss(self._logits(x), y, self.smoothing)

    def _learn(self, outputs: Outputs, y: Array, rng: np.random.Generator) -> None:
        self.class_thresholds_ = class_thresholds(expit(outputs.logits[np.arange(len(y)), y]), y, self.deviations)

    def _raw_scores(self, outputs: Outputs) -> RawScores:
        log_odds = np.log(self.class_thresholds_ / np.maximum(1 - self.class_thresholds_, 1e-12))
        return RawScores(outputs.logits, of_best_class(log_odds - outputs.logits, outputs.logits))

    def _own_threshold(self, held_out: Outputs, y: Array) -> float:
        return 0.0
