"""Open-set recognition with counterfactual images."""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize, pad

from osda.contract.estimator import parameters
from osda.contract.settings import Count
from osda.contract.training_data import TrainingData
from osda.recognizers.neural.autoencoder import Decoder, absolute_error, dense_encoder
from osda.recognizers.neural.generator import Critic, TwoStage
from osda.recognizers.neural.heads.unknown_class import UnknownClass
from osda.training import Trainer, Update
from osda.training.batches import Batches

_ADVERSARIAL_WEIGHT, _SEARCH_RATE = 0.01, 0.1


def counterfactual_codes(start: Tensor, logits_of: Callable[[Tensor], Tensor], steps: int) -> Tensor:
    """Unit codes near ``start`` whose known logits are low. ``logits_of`` gives those, and a last logit of 0."""
    codes = start
    for _ in range(steps):
        codes = codes.detach().requires_grad_()
        loss = (codes - start).square().sum() + logits_of(codes).logsumexp(dim=1).sum()
        codes = normalize(codes - _SEARCH_RATE * torch.autograd.grad(loss, codes)[0])
    return codes.detach()


@parameters
class OSRCI(UnknownClass, TwoStage):
    """Learns unknown from generated items that lie close to real ones and belong to no class.

    The logit of unknown is fixed at 0. Neal, Olson, Fern, Wong and Li, "Open set learning with counterfactual images"
    (2018).

    Parameters
    ----------
    search_steps : int
        Gradient steps from a real item's code to its counterfactual's.
    """

    quick_settings: ClassVar[Mapping[str, Any]] = {**TwoStage.quick_settings, "search_steps": 1}

    search_steps: Count = 100

    def _build(self, width: int, n_classes: int) -> nn.Module:
        return self._classifier(width, n_classes)

    def _logits(self, x: Tensor) -> Tensor:
        return pad(super()._logits(x), (0, 1))

    def _forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        logits, features = super()._forward(x)
        return pad(logits, (0, 1)), features

    def _train(self, trainer: Trainer, data: TrainingData) -> None:
        source, steps = self._source(trainer, data), self._n_steps(data)
        self._descend(trainer, steps, lambda x, y: self._cross_entropy(self._logits(x)[:, :-1], y), source)
        encoder, decoder = self._train_autoencoder(trainer, source, self.generator_steps or steps)
        with torch.no_grad():
            batches = range(-(-self._n_samples(data) // source.size))
            starts = normalize(torch.cat([encoder(next(source)[0]) for _ in batches]))[: self._n_samples(data)]
        codes = [
            counterfactual_codes(start, lambda code: self._logits(decoder(code)), self.search_steps)
            for start in starts.split(128)
        ]
        self._learn_unknowns(trainer, data, source, trainer.outputs(decoder, torch.cat(codes)))

    def _train_autoencoder(self, trainer: Trainer, source: Batches, steps: int) -> tuple[nn.Module, Decoder]:
        encoder = trainer.add(dense_encoder(self._item, self.hidden, self.n_latent))
        decoder, critic = trainer.add(self._decoder(self.n_latent)), trainer.add(Critic(self._item, self.hidden))
        real = rebuilt = torch.empty(0)

        def autoencoder_loss(progress: float) -> Tensor:
            nonlocal real, rebuilt
            real = next(source)[0]
            rebuilt = decoder(normalize(encoder(real)))
            loss: Tensor = (absolute_error(rebuilt, real) - _ADVERSARIAL_WEIGHT * critic(rebuilt)).mean()
            return loss

        trainer.run(
            steps,
            Update(autoencoder_loss, self._adversarial_optimiser(encoder, decoder)),
            Update(lambda _: critic.loss(real, rebuilt), self._adversarial_optimiser(critic)),
            name="Training the generator",
        )
        return encoder, decoder
