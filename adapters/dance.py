"""Domain adaptive neighbourhood clustering via entropy optimisation."""

import math
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from osda.contract.estimator import parameters
from osda.contract.settings import NonNegative, Positive
from osda.training import Trainer
from osda.training.batches import Batches
from osda.training.losses import entropy

from .universal import UniversalAdapter

_NEIGHBOUR_TEMPERATURE = 0.05


def excess_entropy(logits: Tensor) -> Tensor:
    """How far each row's entropy lies above the boundary, which is half the greatest possible."""
    return entropy(logits) - math.log(logits.shape[1]) / 2


def separation_loss(logits: Tensor, margin: float) -> Tensor:
    """Pushes entropies away from the boundary, except those within ``margin`` of it."""
    return -excess_entropy(logits).abs().clamp_min(margin).mean()


def clustering_loss(to_classes: Tensor, to_others: Tensor) -> Tensor:
    """The mean entropy of each row's choice among the class prototypes and the other target rows, from cosines."""
    return entropy(torch.cat([to_classes, to_others], dim=1) / _NEIGHBOUR_TEMPERATURE).mean()


@parameters
class DANCE(UniversalAdapter):
    """Draws each target row to a neighbour or a class prototype, and rejects the rows of high entropy.

    The unknown score is the entropy of a row's K class probabilities, less ln(K) / 2.

    Saito, Kim, Sclaroff and Saenko, "Universal Domain Adaptation through Self Supervision", NeurIPS 2020.

    Parameters
    ----------
    target_weight : float
        The paper's lambda, on neighbourhood clustering and entropy separation.
    margin : float
        The paper's m.
    """

    temperature: Positive = 0.08
    layer_rate: NonNegative = 1e-3
    target_weight: NonNegative = 0.05
    margin: NonNegative = 0.5

    def _adapt(self, trainer: Trainer, source: Batches, X_target: Any, steps: int) -> None:
        target, bank = self._banked(trainer, X_target)
        self.score_scale_ = 0.25

        def loss(progress: float) -> Tensor:
            (x, y), (x_target, rows) = next(source), next(target)
            z = self._embed(x, x_target)
            (logits, target_logits), z_target = self.head_.classes(z).chunk(2), z[len(y) :]
            bank.write(rows, z_target)
            clustering = clustering_loss(target_logits * self.temperature, bank.similarities(rows, z_target))
            separation = separation_loss(target_logits, self.margin)
            return cross_entropy(logits, y) + self.target_weight * (clustering + separation)

        self._descend(trainer, steps, loss)

    def _answer(self, vectors: Tensor) -> tuple[Tensor, Tensor]:
        logits = self.head_.classes(self.head_.embedding(vectors))
        return logits, excess_entropy(logits)
