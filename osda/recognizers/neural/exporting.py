"""A network and the rule on its outputs, as one torch module."""

import copy
from typing import Any

import numpy as np
import torch
from sklearn.utils.validation import check_is_fitted
from torch import Tensor, nn

from osda.contract.recording import indexable, record
from osda.contract.torch_replay import Replay
from osda.core.arrays import Array
from osda.core.errors import InputError
from osda.recognizers.neural.network import NeuralRecognizer
from osda.recognizers.neural.rejection_rule import Outputs, RejectionRule
from osda.training.probabilities import FixedSteps

# Recording takes any axis of this length for the batch, so it is a number that no width or count is likely to be.
_RECORDED_ROWS = 307


class NetworkWithRule(nn.Module):
    """From features or normalised images to ``predict_proba``'s columns."""

    def __init__(self, network: NeuralRecognizer) -> None:
        super().__init__()
        self.network, self.parts = network, nn.ModuleList([network.body_, network.head_])
        self.fixed = FixedSteps(network)
        self.rule: nn.Module = nn.Identity()

    @classmethod
    def of(cls, rule: RejectionRule, network: NeuralRecognizer, columns: Array | None = None) -> nn.Module:
        check_is_fitted(rule)
        if network.raw_input == "text":
            raise InputError("A method that reads words has no form in torch or ONNX. Use `osda predict`.")
        module = cls(copy.deepcopy(network)).cpu().float().eval().requires_grad_(False)
        shape = network.backbone_.preprocessing.shape if network.backbone_ else (network.n_features_in_,)
        logits, features = module._outputs(torch.zeros(1, *shape))
        split = logits.shape[1]

        def probabilities(rows: Any) -> tuple[Any]:
            scores = indexable(rule)._scores_of(Outputs(rows[:, :split], rows[:, split:]).of_classes(columns))
            return (scores.probabilities(rule.threshold_, rule.score_scale_),)

        example = np.random.default_rng(0).random((_RECORDED_ROWS, split + features.shape[1]))
        module.rule = Replay(record(probabilities, example)).eval()
        return module

    def forward(self, x: Tensor) -> Tensor:
        probabilities: Tensor = self.rule(torch.cat(self._outputs(x), dim=1))[0]
        return probabilities

    def _outputs(self, x: Tensor) -> tuple[Tensor, Tensor]:
        return self.network._forward(self.fixed(x))
