"""Open set domain adaptation by backpropagation."""

from typing import ClassVar

import torch
from torch import Tensor, nn
from torch.nn import functional

from osda.contract.estimator import parameters
from osda.contract.settings import Count, NonNegative, Positive, Share
from osda.contract.training_data import TrainingData
from osda.training import NetworkEstimator, Trainer, Update
from osda.training.heads import Classifier
from osda.training.losses import reverse_gradient
from osda.training.schedules import ramp


def boundary_loss(logits: Tensor, boundary: float) -> Tensor:
    """The mean of ``-t ln u - (1 - t) ln(1 - u)``, where ``u`` is the last class's probability."""
    probabilities = logits.softmax(dim=1)
    known, unknown = probabilities[:, :-1].sum(dim=1), probabilities[:, -1]
    return -(boundary * (unknown + 1e-6).log() + (1 - boundary) * (known + 1e-6).log()).mean()


@parameters
class OSBP(NetworkEstimator):
    """A classifier and its features contest the probability that each target row is unknown.

    The classifier has an output for unknown, and pulls every target row's probability of it towards ``boundary``. The
    layers below get that gradient reversed, so they push each row to one side: onto a known class, or away from all.

    Saito, Yamamoto, Ushiku and Harada, "Open Set Domain Adaptation by Backpropagation", ECCV 2018.

    Parameters
    ----------
    boundary : float
        The paper's t.
    reversal : float
        The strength that the reversed gradient rises to.
    hidden, dropout
        Of the two layers between the input, or the backbone, and the classifier.
    """

    needs_target: ClassVar[bool] = True
    finetune_steps: ClassVar[tuple[int, int]] = (1000, 3000)  # the contest needs time: a short run rejects too little

    learning_rate: Positive = 4e-3
    noise: NonNegative = 0.05
    n_components: Count | None = 256
    boundary: Share = 0.5
    reversal: NonNegative = 1.0
    hidden: Count = 128
    dropout: Share = 0.4

    def _build(self, width: int, n_classes: int) -> nn.Module:
        return Classifier(width, self.hidden, self.hidden, n_classes + 1, dropout=self.dropout)

    def _train(self, trainer: Trainer, data: TrainingData) -> None:
        source = self._source(trainer, data)
        target = trainer.batches(data.X_target)
        generator, classifier = nn.Sequential(self.body_, self.head_.features), self.head_.output

        def loss(progress: float) -> Tensor:
            (x, y), (x_target,) = next(source), next(target)
            features, target_features = generator(torch.cat([x, x_target])).chunk(2)
            contested = classifier(reverse_gradient(target_features, self.reversal * ramp(progress)))
            return functional.cross_entropy(classifier(features), y) + boundary_loss(contested, self.boundary)

        trainer.run(self._n_steps(data), Update(loss, self._optimiser(self.body_, self.head_)))
