"""Plain loops of the recipe that UniOOD uses on frozen features: full-width rows, batches of 32 and SGD.

They are here to be timed. To err in their favour, MLNet's neighbours are never searched again, UniOT's rows are not
filled up, and nothing is predicted.
"""

import time
from collections.abc import Callable
from typing import TypeAlias

import numpy as np
import torch
from ot.unbalanced import sinkhorn_unbalanced
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, normalize, softplus
from torch.utils.data import TensorDataset

from osda.core.arrays import Array
from osda.training import Trainer
from osda.training.heads import CosineHead
from osda_adapters.dance import clustering_loss, separation_loss
from osda_adapters.mlnet import consistency_loss, invariance_loss, neighbourhoods
from osda_adapters.ovanet import one_vs_all_loss, open_entropy
from osda_adapters.uniot import discovery_loss, even_assignment

from .baselines import forever, sgd

STEPS = 5000
_QUEUE, _CLUSTERS = 2000, 50

# From a batch of the source, its labels, a batch of the target and its row numbers.
Loss: TypeAlias = Callable[[Tensor, Tensor, Tensor, Tensor], Tensor]


def seconds_per_step(name: str, X: Array, y: Array, X_target: Array, steps: int) -> float:
    torch.manual_seed(0)
    classes, codes = np.unique(y, return_inverse=True)
    network, loss = LOSSES[name](torch.from_numpy(X_target), len(classes))
    optimiser = sgd(list(network.parameters()), rate=0.01)
    domains = (X, codes), (X_target, np.arange(len(X_target)))
    sources, targets = (forever(TensorDataset(*map(torch.from_numpy, domain)), 32) for domain in domains)
    start = time.process_time()
    for _ in range(steps):
        optimiser.zero_grad()
        loss(*next(sources), *next(targets)).backward()
        optimiser.step()
    return (time.process_time() - start) / steps


class _OneVsAll(nn.Module):
    def __init__(self, width: int, n_classes: int) -> None:
        super().__init__()
        self.classes, self.sides = (CosineHead(width, count * n_classes, 0.05) for count in (1, 2))

    def log_odds(self, x: Tensor) -> Tensor:
        return torch.sub(*self.sides(x).chunk(2, dim=1))

    def loss(self, x: Tensor, y: Tensor, target_odds: Tensor) -> Tensor:
        open_set: Tensor = one_vs_all_loss(self.log_odds(x), y) / 2 + 0.1 * open_entropy(target_odds)
        return cross_entropy(self.classes(x), y) + open_set


def _ovanet(target: Tensor, n_classes: int) -> tuple[nn.Module, Loss]:
    heads = _OneVsAll(target.shape[1], n_classes)
    return heads, lambda x, y, x_target, rows: heads.loss(x, y, heads.log_odds(x_target))


def _dance(target: Tensor, n_classes: int) -> tuple[nn.Module, Loss]:
    classes, bank = CosineHead(target.shape[1], n_classes, 0.05), Trainer(device="cpu").memory(normalize(target))

    def loss(x: Tensor, y: Tensor, x_target: Tensor, rows: Tensor) -> Tensor:
        z, logits = normalize(x_target), classes(x_target)
        bank.write(rows, z)
        unsupervised: Tensor = clustering_loss(logits / 20, bank.similarities(rows, z)) + separation_loss(logits, 0.5)
        return cross_entropy(classes(x), y) + 0.05 * unsupervised

    return classes, loss


def _mlnet(target: Tensor, n_classes: int) -> tuple[nn.Module, Loss]:
    heads, bank = _OneVsAll(target.shape[1], n_classes), Trainer(device="cpu").memory(normalize(target))
    (others, weights), shares = neighbourhoods(bank, 0.875), torch.distributions.Beta(2, 2)

    def loss(x: Tensor, y: Tensor, x_target: Tensor, rows: Tensor) -> Tensor:
        z, target_odds = normalize(x_target), heads.log_odds(x_target)
        bank.write(rows, z)
        blend_odds = heads.log_odds(x_target.lerp(x, shares.sample(torch.Size([len(x), 1]))))
        added: Tensor = (
            0.5 * invariance_loss(bank.similarities(rows, z), others[rows], weights[rows])
            + 0.1 * softplus(blend_odds.gather(1, y[:, None])).mean()
            + 0.16 * consistency_loss(heads.classes(x_target), target_odds)
        )
        return heads.loss(x, y, target_odds) + added

    return heads, loss


def _uniot(target: Tensor, n_classes: int) -> tuple[nn.Module, Loss]:
    mlp = nn.Sequential(nn.Linear(target.shape[1], 2048), nn.ReLU(), nn.Linear(2048, 256))
    classes, clusters = CosineHead(256, n_classes, 0.1), CosineHead(256, _CLUSTERS, 0.1)
    queue = normalize(torch.randn(_QUEUE, 256))
    marginals = [np.full(size, 1 / size) for size in (_QUEUE, n_classes)]

    def loss(x: Tensor, y: Tensor, x_target: Tensor, rows: Tensor) -> Tensor:
        nonlocal queue
        z, others = normalize(mlp(x_target)), queue
        queue = torch.cat([z.detach(), queue[: -len(z)]])
        costs = -(queue @ classes.prototypes.detach().T).double().numpy()
        plan = torch.from_numpy(sinkhorn_unbalanced(*marginals, costs, 0.01, 0.5, stopThr=1e-4))
        masses, guesses = (plan[: len(z)] / plan.sum()).max(dim=1)
        detection = (cross_entropy(classes(z), guesses, reduction="none") * (masses > 1 / _QUEUE)).mean()
        scores = clusters(torch.cat([z, others[(z.detach() @ others.T).argmax(dim=1)], others[:_CLUSTERS]]))
        discovery: Tensor = discovery_loss(scores[: 2 * len(z)], even_assignment(0.1 * scores)[: 2 * len(z)])
        return cross_entropy(classes(mlp(x)), y) + 0.1 * (detection + discovery)

    return nn.ModuleList([mlp, classes, clusters]), loss


LOSSES = {"ovanet": _ovanet, "dance": _dance, "mlnet": _mlnet, "uniot": _uniot}
