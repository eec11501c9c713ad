"""The one generator, and the critic that it is trained against."""

from collections.abc import Mapping
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from osda.contract.estimator import parameters
from osda.contract.settings import Count, Positive
from osda.contract.training_data import TrainingData
from osda.recognizers.neural.autoencoder import Decoder, ItemMaker, Shape, dense_encoder
from osda.recognizers.neural.network import with_unknowns
from osda.training import Trainer
from osda.training.batches import Batches

_GRADIENT_PENALTY = 10.0
_MOST_SAMPLES = 6400


class Generator(nn.Module):
    """A decoder of Gaussian noise."""

    def __init__(self, decoder: Decoder, n_latent: int) -> None:
        super().__init__()
        self.decoder, self.n_latent = decoder, n_latent

    def forward(self, n_items: int, condition: Tensor | None = None) -> Tensor:
        noise = torch.randn(n_items, self.n_latent, device=next(self.parameters()).device)
        items: Tensor = self.decoder(noise, condition)
        return items


class Critic(nn.Module):
    """Scores real items above made ones, with a gradient whose length is held near 1.

    With ``n_conditions`` it has a score for each class, and a condition weighs them.
    """

    def __init__(self, item: Shape, hidden: int, n_conditions: int = 0) -> None:
        super().__init__()
        self.layers = dense_encoder(item, hidden, 1 + n_conditions, batch_norm=False)

    def forward(self, items: Tensor, condition: Tensor | None = None) -> Tensor:
        scores: Tensor = self.layers(items)
        return scores[:, 0] if condition is None else scores[:, 0] + (scores[:, 1:] * condition).sum(dim=1)

    def loss(self, real: Tensor, made: Tensor, condition: Tensor | None = None) -> Tensor:
        shares = torch.rand(len(real), *[1] * (real.ndim - 1), device=real.device)
        blends = torch.lerp(real, made.detach(), shares).requires_grad_()
        (slopes,) = torch.autograd.grad(self(blends, condition).sum(), blends, create_graph=True)
        penalty = (slopes.flatten(1).norm(dim=1) - 1).square().mean()
        loss: Tensor = (self(made.detach(), condition) - self(real, condition)).mean() + _GRADIENT_PENALTY * penalty
        return loss


@parameters
class Generating(ItemMaker):
    """A recognizer that trains a generator beside its classifier. The generator is not kept.

    Parameters
    ----------
    n_latent : int
        The size of the generator's code.
    generator_rate : float
        The learning rate of the generator and its critic.
    """

    quick_settings: ClassVar[Mapping[str, Any]] = {**ItemMaker.quick_settings, "n_latent": 2}

    n_latent: Count = 20
    generator_rate: Positive = 1e-3

    def _generator(self, n_conditions: int = 0) -> Generator:
        return Generator(self._decoder(self.n_latent, n_conditions), self.n_latent)

    def _adversarial_optimiser(self, *modules: nn.Module) -> torch.optim.Optimizer:
        weights = nn.ModuleList(modules).parameters()
        return torch.optim.Adam(weights, self.generator_rate, betas=(0.5, 0.999), fused=True)


@parameters
class TwoStage(Generating):
    """Trains a classifier, makes a set of unknowns with its help, and trains it further with those.

    Parameters
    ----------
    generator_steps : int, optional
        By default as many as the classifier's first stage has. Its second has half as many.
    n_samples : int, optional
        How many unknowns to make. By default as many as a class has rows, within bounds.
    """

    generator_steps: Count | None = None
    n_samples: Count | None = None

    def _n_samples(self, data: TrainingData) -> int:
        return self.n_samples or min(max(len(data.X) // data.n_classes, self.batch_size), _MOST_SAMPLES)

    def _learn_unknowns(self, trainer: Trainer, data: TrainingData, source: Batches, unknowns: Tensor) -> None:
        """``_loss`` gets them as class K."""
        extra = trainer.batches(unknowns, size=max(self.batch_size // 4, 1))
        self._descend(trainer, -(-self._n_steps(data) // 2), self._loss, with_unknowns(source, extra, data.n_classes))
