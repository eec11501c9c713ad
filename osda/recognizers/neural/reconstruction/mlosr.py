"""Multi-task learning for open-set recognition."""

import numpy as np
from scipy.special import boxcox
from torch import Tensor, nn

from osda.contract.estimator import parameters
from osda.contract.settings import Count
from osda.core.arrays import Array
from osda.recognizers.neural.autoencoder import ItemMaker, absolute_error
from osda.recognizers.neural.rejection_rule import Outputs
from osda.recognizers.parts.pareto import ParetoTail
from osda.recognizers.parts.recognizer import RawScores


@parameters
class MLOSR(ItemMaker):
    """Rejects a row that a decoder cannot rebuild from the classifier's features.

    The unknown score is the mean absolute error. Oza and Patel, "Deep CNN-based multi-task learning for open-set
    recognition" (2019).

    Parameters
    ----------
    tail_size : int
        With ``keep=None``, the threshold is the median of a Pareto law for so many of the largest held-out errors, or
        for a tenth of them if that is fewer.
    """

    tail_size: Count = 20

    def _build(self, width: int, n_classes: int) -> nn.Module:
        head = self._classifier(width, n_classes)
        head.decoder = self._decoder(head.output.in_features)
        return head

    def _forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        logits, features = super()._forward(x)
        return logits, absolute_error(self._head.decoder(features), x)[:, None]

    def _loss(self, x: Tensor, y: Tensor) -> Tensor:
        logits, errors = self._forward(x)
        return (self._cross_entropy(logits, y) + errors.mean()) / 2

    def _raw_scores(self, outputs: Outputs) -> RawScores:
        return RawScores(outputs.logits, outputs.features[:, 0])

    def _own_threshold(self, held_out: Outputs, y: Array) -> float:
        self.tail_ = tail = ParetoTail.fit(held_out.features[:, 0], int(np.clip(len(y) // 10, 1, self.tail_size)))
        return float(tail.origin + tail.scale * boxcox(2, tail.shape))
