"""The free energy of the logits."""

from osda.contract.estimator import parameters
from osda.contract.settings import Positive
from osda.core.special import logsumexp
from osda.recognizers.neural.rejection_rule import Outputs
from osda.recognizers.neural.scores.base import ClassifierScore
from osda.recognizers.parts.recognizer import RawScores


@parameters
class Energy(ClassifierScore):
    """Rejects a row whose logits are all low.

    The unknown score is ``-T logsumexp(logits / T)``. Liu, Wang, Owens and Li, "Energy-based out-of-distribution
    detection" (2020).

    Parameters
    ----------
    temperature : float
        T. The nearer it is to 0, the nearer the score is to that of ``max-logit``.
    """

    temperature: Positive = 1.0

    def _raw_scores(self, outputs: Outputs) -> RawScores:
        return RawScores(outputs.logits, -self.temperature * logsumexp(outputs.logits / self.temperature, axis=1))
