"""A GAN whose discriminator is the recognizer."""

import torch
from torch import Tensor, nn

from osda.contract.estimator import parameters
from osda.contract.training_data import TrainingData
from osda.recognizers.neural.autoencoder import Shape
from osda.recognizers.neural.generator import Generating
from osda.recognizers.neural.heads.unknown_class import UnknownClass
from osda.recognizers.neural.network import with_unknowns
from osda.training import Trainer, Update

_ARCHIVED = 2048


class Archive(nn.Module):
    """An even sample of the fakes from all of training so far."""

    def __init__(self, item: Shape) -> None:
        super().__init__()
        # Not a buffer, which processes that train together would average.
        self.items = nn.Parameter(torch.zeros(_ARCHIVED, *item), requires_grad=False)

    def exchange(self, fakes: Tensor, progress: float) -> Tensor:
        """Put some of these in, and draw as many from all that it holds."""
        start = int(progress * (_ARCHIVED - len(fakes[:_ARCHIVED])))
        self.items[start : start + len(fakes)] = fakes[:_ARCHIVED].detach()
        return self.items[torch.randint(min(start + len(fakes), _ARCHIVED), (len(fakes),))]


@parameters
class OpenGAN(UnknownClass, Generating):
    """A discriminator names the class of real rows, and learns unknown from a generator that tries to fool it.

    It also keeps seeing the generator's earlier fakes, since good ones would teach it nothing. After Yang et al.,
    "Open-set human activity recognition based on micro-Doppler signatures" (2019), and not the OpenGAN of Kong and
    Ramanan.
    """

    def _train(self, trainer: Trainer, data: TrainingData) -> None:
        source = self._source(trainer, data)
        generator, archive = trainer.add(self._generator()), trainer.add(Archive(self._item))
        n_fresh = max(source.size // 4, 2)
        seen = torch.empty(0)

        def discriminator_loss(progress: float) -> Tensor:
            nonlocal seen
            fresh = generator(n_fresh).detach()
            fakes = torch.cat([archive.exchange(fresh, progress), fresh])
            seen, y = next(with_unknowns(source, iter([(fakes,)]), data.n_classes))
            return self._loss(seen, y)

        def generator_loss(progress: float) -> Tensor:
            # Among the same rows as before, so that batch normalisation treats the fakes as it then did.
            logits = self._logits(torch.cat([seen[:-n_fresh], generator(n_fresh)]))[-n_fresh:]
            return (logits.logsumexp(dim=1) - logits[:, :-1].logsumexp(dim=1)).mean()

        trainer.run(
            self._n_steps(data),
            Update(discriminator_loss, self._optimiser(self.body_, self.head_)),
            Update(generator_loss, self._adversarial_optimiser(generator)),
        )
