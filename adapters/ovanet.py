"""The one-vs-all network."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, softplus

from osda.contract.estimator import parameters
from osda.contract.settings import NonNegative
from osda.training import Trainer
from osda.training.batches import Batches
from osda.training.heads import CosineHead

from .universal import UniversalAdapter


def one_vs_all_loss(log_odds: Tensor, y: Tensor) -> Tensor:
    """The mean of ``-ln o_y - ln(1 - max o_k)`` over the other classes ``k``, where ``o`` is the sigmoid."""
    own, rival = log_odds.gather(1, y[:, None]), log_odds.scatter(1, y[:, None], -torch.inf).amax(dim=1)
    return softplus(-own).mean() + softplus(rival).mean()


def open_entropy(log_odds: Tensor) -> Tensor:
    """The mean entropy of the two-way heads, in nats."""
    return (softplus(log_odds) - log_odds * log_odds.sigmoid()).mean()


@parameters
class OVANet(UniversalAdapter):
    """One head names the class, and that class's own one-vs-all head accepts or rejects the row.

    Each one-vs-all head learns against the class most like its own, so the source sets the boundary. Lowering those
    heads' entropy on the target moves its rows off the boundaries. The unknown score is the log-odds of rejection.

    Saito and Saenko, "OVANet: One-vs-All Network for Universal Domain Adaptation", ICCV 2021.

    Parameters
    ----------
    entropy_weight : float
        The paper's lambda.
    """

    noise: NonNegative = 0.06
    entropy_weight: NonNegative = 0.1

    def _build(self, width: int, n_classes: int) -> nn.ModuleDict:
        head = super()._build(width, n_classes)
        embedding: Any = head["embedding"]
        head["sides"] = CosineHead(embedding.width, 2 * n_classes, self.temperature)
        return head

    def _adapt(self, trainer: Trainer, source: Batches, X_target: Any, steps: int) -> None:
        inside = self.head_.classes.prototypes
        outside = torch.zeros_like(inside)
        outside[:, -1] = 1  # the direction that all rows share
        self.head_.sides.start_at(torch.cat([inside, outside]))
        self._descend(trainer, steps, self._loss(trainer, source, X_target), self.head_.sides)

    def _loss(self, trainer: Trainer, source: Batches, X_target: Any) -> Callable[[float], Tensor]:
        target = trainer.batches(X_target)

        def loss(progress: float) -> Tensor:
            (x, y), (x_target,) = next(source), next(target)
            z = self._embed(x, x_target)
            return self._open_set_loss(self.head_.classes(z[: len(y)]), y, *self._log_odds(z).chunk(2))

        return loss

    def _open_set_loss(self, logits: Tensor, y: Tensor, log_odds: Tensor, target_log_odds: Tensor) -> Tensor:
        supervised = cross_entropy(logits, y) + one_vs_all_loss(log_odds, y) / 2
        return supervised + self.entropy_weight * open_entropy(target_log_odds)

    def _log_odds(self, z: Tensor) -> Tensor:
        """Of each row's belonging to each class, by that class's one-vs-all head."""
        sides: Tensor = self.head_.sides(z)
        inside, outside = sides.chunk(2, dim=1)
        return inside - outside

    def _answer(self, vectors: Tensor) -> tuple[Tensor, Tensor]:
        z = self.head_.embedding(vectors)
        logits = self.head_.classes(z)
        return logits, -self._log_odds(z).gather(1, logits.argmax(dim=1, keepdim=True))[:, 0]
