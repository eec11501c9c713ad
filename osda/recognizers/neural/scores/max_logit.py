"""The largest logit."""

from osda.contract.estimator import parameters
from osda.recognizers.neural.rejection_rule import Outputs
from osda.recognizers.neural.scores.base import ClassifierScore
from osda.recognizers.parts.recognizer import RawScores


@parameters
class MaxLogit(ClassifierScore):
    """Rejects a row whose largest logit is low.

    Unlike a probability, a logit stays high for a row between two similar classes. Hendrycks et al., "Scaling
    out-of-distribution detection for real-world settings" (2022).
    """

    def _raw_scores(self, outputs: Outputs) -> RawScores:
        return RawScores.of_best(outputs.logits)
