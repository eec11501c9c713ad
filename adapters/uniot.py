"""Unified optimal transport."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from osda.contract.estimator import parameters
from osda.contract.settings import Count, NonNegative, Positive, Share
from osda.training import Trainer
from osda.training.batches import Batches
from osda.training.heads import CosineHead
from osda.training.losses import weighted_mean

from .common_classes import CommonClasses
from .universal import UniversalAdapter

_CLUSTER_ENTROPY, _SINKHORN_ROUNDS = 0.05, 3


@torch.no_grad()
def even_assignment(cosines: Tensor) -> Tensor:
    """Each row's shares of the clusters, such that the clusters get about equally much."""
    plan = (cosines / _CLUSTER_ENTROPY).exp()
    for _ in range(_SINKHORN_ROUNDS):
        plan /= plan.sum(dim=0)
        plan /= plan.sum(dim=1, keepdim=True)
    return plan


def discovery_loss(logits: Tensor, shares: Tensor) -> Tensor:
    """Rows learn their own shares, and swap with their neighbours, which are the second half of each argument."""
    (own, theirs), (own_shares, their_shares) = logits.chunk(2), shares.chunk(2)
    return cross_entropy(own, own_shares / 2 + their_shares / 4) + cross_entropy(theirs, own_shares / 4)


@parameters
class UniOT(UniversalAdapter):
    """Unbalanced transport finds the target rows of source classes, and balanced transport clusters the target.

    The rows that send most mass to a class prototype are taught that class. The unknown score is the logarithm of the
    mean row's mass over the most that this row sends to one class.

    Chang, Shi, Tuan and Wang, "Unified Optimal Transport Framework for Universal Domain Adaptation", NeurIPS 2022.

    Parameters
    ----------
    target_weight : float
        The paper's lambda, on common class detection and private class discovery.
    n_clusters : int
        The number of target prototypes.
    boundary : float
        The paper's gamma: the cosine to a prototype above which a row counts as positive when the rows are filled up.
    momentum : float
        The paper's mu: the share of the classes' marginal that outlasts a step.
    period : int
        The steps between transports to the class prototypes.
    """

    temperature: Positive = 0.25
    layer_rate: NonNegative = 3e-3
    offset: Positive = 0.5
    target_weight: NonNegative = 0.1
    n_clusters: Count = 50
    boundary: Share = 0.5
    momentum: Share = 0.7
    period: Count = 20

    def _build(self, width: int, n_classes: int) -> nn.ModuleDict:
        head = super()._build(width, n_classes)
        head["common"] = CommonClasses(n_classes)
        return head

    def _adapt(self, trainer: Trainer, source: Batches, X_target: Any, steps: int) -> None:
        target, bank = self._banked(trainer, X_target)
        classes, common = self.head_.classes, self.head_.common

        def transport(z: Tensor) -> None:
            common.update(z, classes.prototypes, self.boundary, self.momentum**self.period)

        def some_rows() -> Tensor:
            return bank.values[torch.randint(len(bank.values), (self.n_clusters,))]

        clusters = CosineHead(bank.values.shape[1], self.n_clusters, self.temperature)
        clusters.start_at(some_rows())
        trainer.add(clusters)

        def loss(progress: float) -> Tensor:
            if target.position % self.period == 0:
                transport(bank.values)
            (x, y), (x_target, rows) = next(source), next(target)
            z = self._embed(x, x_target)
            (logits, target_logits), z_target = classes(z).chunk(2), z[len(y) :]
            bank.write(rows, z_target)
            guesses, is_sure = common.pseudo_labels(target_logits.detach() * self.temperature)
            detection = weighted_mean(cross_entropy(target_logits, guesses, reduction="none"), is_sure)
            neighbours = bank.values[bank.similarities(rows, z_target.detach()).argmax(dim=1)]
            scores = clusters(torch.cat([z_target, neighbours, some_rows()]))
            discovery = discovery_loss(scores[: len(z)], even_assignment(scores * self.temperature)[: len(z)])
            return cross_entropy(logits, y) + self.target_weight * (detection + discovery)

        self._descend(trainer, steps, loss, clusters)
        transport(trainer.outputs(self._embed, X_target))
        self.score_scale_ = 0.1

    def _answer(self, vectors: Tensor) -> tuple[Tensor, Tensor]:
        cosines = self.head_.embedding(vectors) @ self.head_.classes.prototypes.T
        answer: tuple[Tensor, Tensor] = self.head_.common(cosines)
        return answer
