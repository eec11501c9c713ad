"""Fine-tuning a backbone on both domains, with no guess at the target's labels."""

import math
from typing import Annotated, Any, ClassVar

import numpy as np
import torch
from annotated_types import Ge
from torch import Tensor, nn
from torch.nn import functional

from osda.backbones.image import embed_images
from osda.contract.estimator import parameters
from osda.contract.settings import NonNegative, Share
from osda.contract.training_data import TrainingData
from osda.core.arrays import Array, class_means, unit
from osda.core.neighbours import nearest
from osda.training import NetworkEstimator, Trainer, Update
from osda.training.bodies import SmallCNN
from osda.training.heads import CosineHead
from osda.training.schedules import cosine

_TEMPERATURE = 0.1
_PARTNERS = 4  # an image itself, and its nearest others
_RATE_PER_WEIGHT = 0.004
_WARM_UP = 0.1
_FEWEST_STEPS_FROM_SCRATCH = 1000


@parameters
class NeighbourTuning(NetworkEstimator):
    """Tells the source's classes apart, and draws each target image to its neighbours and away from the rest.

    The second loss keeps new classes apart, which training on the source alone merges with known ones. Only the
    backbone is kept.

    Parameters
    ----------
    backbone_rate : float, optional
        By default it follows the size of the weights, in which pretrained networks differ over tenfold.
    guide : ImageBackbone, optional
        The frozen backbone whose features find the neighbours, if the one to train is not pretrained.
    always_tune : bool
        Keep the tuned backbone even if the frozen one seems as good.
    """

    needs_target: ClassVar[bool] = True
    epochs: ClassVar[int] = 1
    finetune_steps: ClassVar[tuple[int, int]] = (150, 3000)

    finetune: bool = True
    batch_size: Annotated[int, Ge(2)] = 24
    backbone_rate: NonNegative | None = None  # type: ignore[assignment]
    tuned_share: Share = 1.0
    guide: Any = None
    always_tune: bool = False

    def _build(self, width: int, n_classes: int) -> nn.Module:
        return CosineHead(width, n_classes, _TEMPERATURE)

    @property
    def _images_per_row(self) -> int:
        return 3

    def _n_steps(self, data: TrainingData) -> int:
        least = _FEWEST_STEPS_FROM_SCRATCH if isinstance(self.backbone_, SmallCNN) else 0
        return self.steps or max(super()._n_steps(data), least)

    def _train(self, trainer: Trainer, data: TrainingData) -> None:
        self.unknown_share_ = math.nan  # nothing reads it, and finding it would take a pass over the target
        frozen = self._frozen(data.X_target)
        centre = torch.zeros(self.width_, device=trainer.device)
        if self.guide is None:
            # A random head's first gradients would disturb the pretrained features to no purpose.
            mean = np.concatenate([labelled := self._frozen(data.X), frozen]).mean(axis=0)
            self.head_.start_at(torch.from_numpy(class_means(unit(labelled - mean), data.y, data.n_classes)))
            centre += torch.from_numpy(mean).to(centre)
        source = self._source(trainer, data)
        pairs = trainer.batches(*(data.X_target[rows] for rows in neighbour_pairs(frozen)))

        def loss(progress: float) -> Tensor:
            (x, y), (first, second) = next(source), next(pairs)
            vectors = self.body_(torch.cat([x, first, pairs.columns[1].view(second)])) - centre
            supervised = functional.cross_entropy(self.head_(vectors[: len(x)]), y, label_smoothing=0.1)
            return supervised + contrastive_loss(vectors[len(x) :], _TEMPERATURE)

        optimiser = self._optimiser(self.body_, self.head_)
        for group in optimiser.param_groups:
            if group["lr"] is None:
                group["lr"] = _RATE_PER_WEIGHT * _typical_size(group["params"])
        trainer.run(self._n_steps(data), Update(loss, optimiser, _warm_cosine), name="Fine-tuning")

    def _frozen(self, images: Any) -> Array:
        return embed_images(images, self.guide or self.backbone_, self.device)[0]


def neighbour_pairs(vectors: Array) -> tuple[Array, Array]:
    """Row numbers that pair each row with itself, and with each of its nearest others by the centred cosine."""
    points = unit(vectors - vectors.mean(axis=0))
    partners = nearest(points, points, min(_PARTNERS, len(points)))[1]
    return np.repeat(np.arange(len(points)), partners.shape[1]), partners.ravel()


def contrastive_loss(vectors: Tensor, temperature: float) -> Tensor:
    """NT-Xent (Chen et al., 2020). Each row must pick its partner, which is half the batch away, from all others."""
    points, rows = functional.normalize(vectors), torch.arange(len(vectors), device=vectors.device)
    logits = (points @ points.T / temperature).masked_fill(rows[:, None] == rows, -math.inf)
    return functional.cross_entropy(logits, rows.roll(len(rows) // 2))


def _typical_size(weights: list[Tensor]) -> float:
    matrices = [weight for weight in weights if weight.ndim > 1] or weights
    return float(np.median([weight.detach().square().mean().sqrt().item() for weight in matrices]))


def _warm_cosine(progress: float) -> float:
    return min(1.0, (progress + 0.01) / _WARM_UP) * cosine(progress)
