"""The ii-loss: small spread within classes, and a wide gap between them."""

import numpy as np
import torch
from torch import Tensor, nn

from osda.contract.estimator import parameters
from osda.contract.settings import Count
from osda.contract.training_data import TrainingData
from osda.core.arrays import Array, class_means
from osda.core.neighbours import squared_distances
from osda.recognizers.neural.network import NeuralRecognizer
from osda.recognizers.neural.rejection_rule import Outputs
from osda.recognizers.parts.recognizer import RawScores
from osda.training import Trainer, Update


def ii_loss(embedded: Tensor, y: Tensor) -> Tensor:
    """The mean squared distance from the batch's class means, less the least squared distance between two of them."""
    members = (y.unique()[:, None] == y).to(embedded.dtype)
    means = members @ embedded / members.sum(dim=1, keepdim=True)
    spread: Tensor = (embedded - members.T @ means).square().sum(dim=1).mean()
    if len(means) < 2:
        return spread
    first, second = torch.triu_indices(len(means), len(means), 1, device=y.device)
    gap: Tensor = (means[first] - means[second]).square().sum(dim=1).min()
    return spread - gap


@parameters
class IILoss(NeuralRecognizer):
    """Learns an embedding with tight, well-parted classes, and rejects what is far from every class's mean.

    The unknown score is the squared distance to the nearest mean. Hassen and Chan, "Learning a neural-network-based
    representation for open set recognition" (2020).

    Parameters
    ----------
    n_dimensions : int, optional
        Of the embedding. By default there is one for each class.
    cross_entropy : bool
        Alternate with steps of cross-entropy on a linear layer after the embedding.
    """

    n_dimensions: Count | None = None
    cross_entropy: bool = True

    def _build(self, width: int, n_classes: int) -> nn.Module:
        n_dimensions = self.n_dimensions or n_classes
        head = self._classifier(width, n_dimensions)
        # With a learned scale the loss would have no minimum.
        head.features.extend([head.output, nn.BatchNorm1d(n_dimensions, affine=False)])
        head.output = nn.Linear(n_dimensions, n_classes)
        return head

    def _train(self, trainer: Trainer, data: TrainingData) -> None:
        source = self._source(trainer, data)

        def separation(progress: float) -> Tensor:
            x, y = next(source)
            return ii_loss(self._encode(x), y)

        updates = [Update(separation, self._optimiser(self.body_, self._head.features))]
        if self.cross_entropy:
            updates.append(Update(lambda _: self._loss(*next(source)), self._optimiser(self.body_, self.head_)))
        trainer.run(self._n_steps(data), *updates)

    def _learn(self, outputs: Outputs, y: Array, rng: np.random.Generator) -> None:
        self.means_ = class_means(outputs.features, y, len(self.classes_))

    def _raw_scores(self, outputs: Outputs) -> RawScores:
        return RawScores.of_best(-squared_distances(outputs.features, self.means_))
