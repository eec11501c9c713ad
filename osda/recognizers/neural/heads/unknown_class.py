"""A classifier with one more output, for unknown."""

from scipy.special import logsumexp
from torch import nn

from osda.arrays import Array
from osda.contract.estimator import parameters
from osda.recognizers.neural.judge import Outputs
from osda.recognizers.neural.network import NeuralRecognizer
from osda.recognizers.parts.recognizer import Verdict


@parameters
class UnknownClass(NeuralRecognizer):
    """The unknown score is the log odds of the last output. With ``keep=None`` it is its lead over the best class."""

    def _build(self, width: int, n_classes: int) -> nn.Module:
        return self._classifier(width, n_classes + 1)

    def _judge(self, outputs: Outputs) -> Verdict:
        known, unknown = outputs.logits[:, :-1], outputs.logits[:, -1]
        return Verdict(known, unknown - (known.max(axis=1) if self.keep is None else logsumexp(known, axis=1)))

    def _own_threshold(self, held_out: Outputs, y: Array) -> float:
        return 0.0
