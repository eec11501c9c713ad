"""What OVANet, DANCE, MLNet and UniOT share: rows as unit vectors, and a cosine head on them."""

from collections.abc import Callable
from dataclasses import replace
from typing import Annotated, Any, ClassVar

import numpy as np
import torch
from annotated_types import Ge
from sklearn.utils.validation import check_is_fitted
from torch import Tensor, nn
from torch.nn.functional import normalize, pad

from osda.contract.estimator import parameters
from osda.contract.settings import Count, NonNegative, Positive
from osda.contract.training_data import TrainingData
from osda.core.arrays import Array, class_means, sample_rows
from osda.core.scaling import FEWEST_WIDE_COLUMNS
from osda.training import NetworkEstimator, Trainer, Update
from osda.training.bank import MemoryBank
from osda.training.batches import Batches
from osda.training.heads import CosineHead, Residual

from .fourier import N_FEATURES
from .waves import Waves

_KERNEL_WIDTH = 0.8  # in spreads of a class: so narrow that a new class is nearly at right angles to the known ones
_IMAGES_FOR_STATISTICS, _ROWS_PER_PROTOTYPE = 256, 100


class Embedding(nn.Module):
    """The direction of ``entry``'s centred output and a constant column, corrected by a residual layer, at length 1.

    A backbone's outputs share a direction, which the papers' heads use as a bias and their temperatures presume.
    Centring removes it, and the constant puts one back that is the same for all data.
    """

    def __init__(self, entry: nn.Module, width: int, hidden: int, offset: float) -> None:
        super().__init__()
        self.entry, self.offset, self.width = entry, offset, width + 1
        self.residual = Residual(self.width, hidden)

    def forward(self, x: Tensor) -> Tensor:
        rows = pad(normalize(self.entry(x)), (0, 1), value=self.offset)
        return normalize(self.residual(rows * (self.width - 1) ** 0.5))


@parameters
class UniversalAdapter(NetworkEstimator):
    """An adapter for targets that may both lack source classes and hold new ones. A method implements ``_adapt``.

    Parameters
    ----------
    temperature : float
        The class logits are cosines over this.
    hidden, layer_rate
        The width and the learning rate of the residual layer. ``learning_rate`` is that of the heads.
    offset : float
        The constant that joins each row's direction. At 1, unrelated rows have a cosine of 0.5.
    max_target_rows : int
        A larger target is sampled down to this for training.
    """

    needs_target: ClassVar[bool] = True
    min_classes: ClassVar[int] = 2
    head_steps: ClassVar[tuple[int, int]] = (100, 400)

    batch_size: Annotated[int, Ge(2)] = 64
    learning_rate: Positive = 3e-3
    n_components: Count | None = 128
    temperature: Positive = 0.05
    hidden: Count = 64
    layer_rate: NonNegative = 3e-4
    offset: Positive = 1.0
    max_target_rows: Count = 5000

    @torch.no_grad()
    def adapted_features(self, X: Any) -> Array:
        """Rows as the class head reads them, each of length 1."""
        check_is_fitted(self)
        return np.concatenate([self.head_.embedding(self._vectors(rows)).numpy() for rows in self._read_chunks(X)])

    def _adapt(self, trainer: Trainer, source: Batches, X_target: Any, steps: int) -> None:
        """Train by the method's loss. The class prototypes start at the source's class means."""
        raise NotImplementedError

    def _build(self, width: int, n_classes: int) -> nn.ModuleDict:
        entry: nn.Module = nn.Identity()
        if self.scaling_ is None:
            entry = nn.BatchNorm1d(width, affine=False)
        elif self.scaling_.components is None and width < FEWEST_WIDE_COLUMNS:
            entry, width = Waves(width), N_FEATURES
        embedding = Embedding(entry, width, self.hidden, self.offset)
        classes = CosineHead(embedding.width, n_classes, self.temperature)
        return nn.ModuleDict({"embedding": embedding, "classes": classes})

    def _train(self, trainer: Trainer, data: TrainingData) -> None:
        data = replace(data, X_target=data.X_target[sample_rows(len(data.X_target), self.max_target_rows, data.rng)])
        entry = self.head_.embedding.entry
        if isinstance(entry, Waves):
            entry.draw(data, _KERNEL_WIDTH)
        elif self.tuned_:
            images: Any = data.X + data.X_target
            some = images[data.rng.permutation(len(images))[:_IMAGES_FOR_STATISTICS]]
            trainer.measure_statistics(nn.Sequential(self.body_, entry), some)
        members = (np.flatnonzero(data.y == code) for code in range(data.n_classes))
        rows = np.concatenate([each[sample_rows(len(each), _ROWS_PER_PROTOTYPE, data.rng)] for each in members])
        means = class_means(trainer.outputs(self._embed, data.X[rows]).cpu().numpy(), data.y[rows], data.n_classes)
        self.head_.classes.start_at(torch.from_numpy(means))
        self._adapt(trainer, self._source(trainer, data), data.X_target, self._n_steps(data))

    def _embed(self, *batches: Tensor) -> Tensor:
        vectors: Tensor = self.head_.embedding(self.body_(torch.cat(batches)))
        return vectors

    def _banked(self, trainer: Trainer, X_target: Any) -> tuple[Batches, MemoryBank]:
        """Batches of the target with their row numbers, and a bank that starts with every row's vector."""
        bank = trainer.memory(trainer.outputs(self._embed, X_target))
        return trainer.batches(X_target, np.arange(len(X_target))), bank

    def _descend(self, trainer: Trainer, steps: int, loss: Callable[[float], Tensor], *heads: nn.Module) -> None:
        """Train the body, the embedding, the class head and any further ``heads``."""
        optimiser = self._optimiser(self.head_.embedding, nn.ModuleList([self.head_.classes, *heads]), self.body_)
        optimiser.param_groups[0]["lr"] = self.layer_rate
        trainer.run(steps, Update(loss, optimiser))
