"""The mutual learning network with neighbourhood invariance."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import softplus

from osda.contract.estimator import parameters
from osda.contract.settings import Count, NonNegative, Share
from osda.training import Trainer
from osda.training.bank import MemoryBank
from osda.training.batches import Batches

from .ovanet import OVANet

_MOST_NEIGHBOURS, _ROWS_AT_ONCE = 32, 512
_NEIGHBOUR_TEMPERATURE = 0.1


def neighbourhoods(bank: MemoryBank, closeness: float) -> tuple[Tensor, Tensor]:
    """Each row's nearest others, and the weight of each: the Jaccard overlap of their neighbours, over the row's count.

    A neighbour is over ``closeness`` times as similar as the nearest row. The other entries weigh 0.
    """
    n_rows = len(bank.values)
    pieces = torch.arange(n_rows, device=bank.values.device).split(_ROWS_AT_ONCE)
    found = [bank.similarities(rows, bank.values[rows]).topk(min(_MOST_NEIGHBOURS, n_rows)) for rows in pieces]
    cosines, others = (torch.cat(parts) for parts in zip(*found, strict=True))
    is_close = cosines > closeness * cosines[:, :1]

    def n_shared(rows: Tensor) -> Tensor:
        own = others[rows]
        is_member = is_close.new_zeros(len(rows), n_rows).scatter_(1, own, is_close[rows])
        return (is_member.gather(1, others[own].flatten(1)).view(*own.shape, -1) & is_close[own]).sum(dim=2)

    shared, counts = torch.cat([n_shared(rows) for rows in pieces]), is_close.sum(dim=1, keepdim=True).clamp_min(1)
    return others, is_close * shared / (counts + counts[others, 0] - shared) / counts


def invariance_loss(cosines: Tensor, others: Tensor, weights: Tensor) -> Tensor:
    """The weighted cross-entropy of each row's picking its neighbours from among all other rows."""
    logs = (cosines / _NEIGHBOUR_TEMPERATURE).log_softmax(dim=1)
    return -(weights * logs.gather(1, others)).sum(dim=1).mean()


def consistency_loss(logits: Tensor, log_odds: Tensor) -> Tensor:
    """Lowest where the one-vs-all head accepts the class that the closed head names."""
    return -(logits.softmax(dim=1) * log_odds.sigmoid()).mean()


@parameters
class MLNet(OVANet):
    """OVANet that also draws target neighbours together, and learns to reject blends of source and target rows.

    A third term rewards agreement between the heads, which wins back known rows that the blends would cost.

    Lu, Shen, Ma, Xie and Lai, "MLNet: Mutual Learning Network with Neighborhood Invariance for Universal Domain
    Adaptation", AAAI 2024.

    Parameters
    ----------
    neighbour_weight, mixup_weight, consistency_weight : float
        Of the three added terms.
    closeness : float
        A neighbour is over this many times as similar to a row as its nearest one.
    period : int
        The steps between searches for neighbours.
    """

    noise: NonNegative = 0.13
    neighbour_weight: NonNegative = 0.5
    mixup_weight: NonNegative = 0.1
    consistency_weight: NonNegative = 0.16
    closeness: Share = 0.875
    period: Count = 50

    def _loss(self, trainer: Trainer, source: Batches, X_target: Any) -> Callable[[float], Tensor]:
        target, bank = self._banked(trainer, X_target)
        others, weights = (trainer.memory(part).values for part in neighbourhoods(bank, self.closeness))

        def loss(progress: float) -> Tensor:
            if target.position and target.position % self.period == 0:
                for stored, fresh in zip((others, weights), neighbourhoods(bank, self.closeness), strict=True):
                    stored.copy_(fresh)
            (x, y), (x_target, rows) = next(source), next(target)
            z = self._embed(x, x_target)
            z_source, z_target = z.chunk(2)
            bank.write(rows, z_target)
            share = torch.rand(len(y), 3, device=z.device).sort().values[:, 1:2]  # the middle of three is Beta(2, 2)
            logits, target_logits = self.head_.classes(z).chunk(2)
            log_odds, target_odds, blend_odds = self._log_odds(torch.cat([z, z_target.lerp(z_source, share)])).chunk(3)
            invariance = invariance_loss(bank.similarities(rows, z_target), others[rows], weights[rows])
            return (
                self._open_set_loss(logits, y, log_odds, target_odds)
                + self.neighbour_weight * invariance
                + self.mixup_weight * softplus(blend_odds.gather(1, y[:, None])).mean()
                + self.consistency_weight * consistency_loss(target_logits, target_odds)
            )

        return loss
