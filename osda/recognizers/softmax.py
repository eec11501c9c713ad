"""The source-only baseline: a classifier that rejects what it is unsure of."""

import numpy as np

from osda.contract.estimator import parameters
from osda.contract.settings import Share
from osda.core.arrays import Array
from osda.recognizers.neural.rejection_rule import Outputs, softmax_doubt
from osda.recognizers.neural.scores.base import ClassifierScore
from osda.recognizers.parts.recognizer import RawScores


@parameters
class Softmax(ClassifierScore):
    """A classifier of the source, with a threshold on its largest probability.

    The unknown score is 1 minus that probability. By default the classifier is logistic regression.

    Parameters
    ----------
    keep : float, optional
        As the baseline under a domain shift, which makes known rows look doubtful, it keeps the customary 95%.
    """

    keep: Share | None = 0.95

    def _raw_scores(self, outputs: Outputs) -> RawScores:
        return softmax_doubt(outputs.logits)

    def _quantile(self, held_out_scores: Array, keep: float) -> float:
        return float(np.quantile(held_out_scores, keep))

    def _scale(self, held_out_scores: Array) -> float:
        return 0.1 if self._kind == "linear" else super()._scale(held_out_scores)
