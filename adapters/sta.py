"""Separate to Adapt."""

from typing import ClassVar

import numpy as np
import torch
from scipy.cluster.vq import kmeans
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.functional import softplus

from osda.contract.estimator import parameters
from osda.contract.settings import Count, NonNegative, Positive, Share
from osda.contract.training_data import TrainingData
from osda.core.arrays import Array
from osda.training import NetworkEstimator, Trainer, Update
from osda.training.batches import Batches, balancing_weights
from osda.training.bodies import SmallCNN
from osda.training.heads import Classifier
from osda.training.losses import entropy, reverse_gradient, weighted_mean
from osda.training.schedules import ramp


def clear_cases(similarity: Array) -> tuple[Array, Array]:
    """Masks of the rows that are surely known and surely unknown: those beyond the outer means of three groups."""
    values = similarity.astype(np.float64)
    means = kmeans(values, np.linspace(values.min(), values.max(), 3))[0]
    claimed = values > 0.5  # by one of the classes; without this, a target with no unknowns would be given some
    return (values >= means.max()) & claimed, (values <= means.min()) & ~claimed


@parameters
class STA(NetworkEstimator):
    """Separates known from unknown target rows, coarsely and then finely, and aligns only the known ones.

    Binary classifiers, one per class, say how like a known class each target row is. A separator trained on the clear
    cases gives every row a probability w of being unknown. The classifier then learns the source, an extra class from
    the target weighted by w, and features in which a discriminator cannot tell the source from the target weighted
    by 1 - w.

    Liu, Cao, Long, Wang and Yang, "Separate to Adapt: Open Set Domain Adaptation via Progressive Separation",
    CVPR 2019.

    Parameters
    ----------
    unknown_weight : float, optional
        Of the extra class's loss: by default 1 / K, for K known classes. Raise it to reject more.
    alignment_weight, entropy_weight : float
        Of the adversarial loss, and of the entropy of the likely known target rows.
    hidden, dropout
        Of the hidden layer of each head.
    """

    needs_target: ClassVar[bool] = True
    min_classes: ClassVar[int] = 2

    learning_rate: Positive = 4e-3
    noise: NonNegative = 0.135
    n_components: Count | None = 256
    unknown_weight: NonNegative | None = None
    alignment_weight: NonNegative = 0.3
    entropy_weight: NonNegative = 0.1
    hidden: Count = 128
    dropout: Share = 0.5

    def _build(self, width: int, n_classes: int) -> nn.Module:
        return Classifier(width, self.hidden, n_classes + 1, dropout=self.dropout, slope=0.2)

    def _train(self, trainer: Trainer, data: TrainingData) -> None:
        steps = self._n_steps(data)
        source = self._source(trainer, data)
        vectors, similarity = self._separate_coarsely(trainer, data, source, steps // 2 + 1)
        weights = self._separate_finely(trainer, vectors, similarity, min(steps // 4 + 1, 200))
        self._adapt(trainer, source, trainer.batches(data.X_target, weights), steps)

    def _separate_coarsely(
        self, trainer: Trainer, data: TrainingData, source: Batches, steps: int
    ) -> tuple[Tensor, Array]:
        """Train a binary classifier per class. Gives the target's vectors, and each one's largest probability."""
        binary = trainer.add(Classifier(self.width_, self.hidden, data.n_classes, dropout=self.dropout, slope=0.2))
        # A pretrained backbone stays fixed here. The cross-entropy then cannot reach the binary classifiers.
        from_scratch = isinstance(self.backbone_, SmallCNN)

        def loss(progress: float) -> Tensor:
            x, y = next(source)
            vectors, truth = self.body_(x), functional.one_hot(y, data.n_classes).float()
            separation = data.n_classes * functional.binary_cross_entropy_with_logits(binary(vectors), truth)
            return separation + functional.cross_entropy(self.head_(vectors), y) if from_scratch else separation

        trained, frozen = ([self.body_, self.head_], []) if from_scratch else ([], [self.body_])
        trainer.run(steps, Update(loss, self._optimiser(binary, *trained)), frozen=frozen, name="Separating")
        vectors = trainer.outputs(self.body_, data.X_target)
        return vectors, trainer.outputs(binary, vectors).amax(dim=1).sigmoid().cpu().numpy()

    def _separate_finely(self, trainer: Trainer, vectors: Tensor, similarity: Array, steps: int) -> Tensor:
        """Train the known/unknown separator on the clear cases. Gives each target row's probability of unknown."""
        known, unknown = clear_cases(similarity)
        if not (known.any() and unknown.any()):
            return torch.from_numpy(similarity <= 0.5).float()
        separator = trainer.add(Classifier(self.width_, self.hidden, 1, batch_norm=False, slope=0.2))
        rows = np.flatnonzero(known | unknown)
        truth = unknown[rows].astype(int)
        cases = trainer.batches(vectors[rows], truth.astype(np.float32), weights=balancing_weights(truth))

        def loss(progress: float) -> Tensor:
            x, is_unknown = next(cases)
            return functional.binary_cross_entropy_with_logits(separator(x)[:, 0], is_unknown)

        trainer.run(steps, Update(loss, self._optimiser(separator)), name="Refining")
        return trainer.outputs(separator, vectors)[:, 0].sigmoid()

    def _adapt(self, trainer: Trainer, source: Batches, target: Batches, steps: int) -> None:
        discriminator = trainer.add(Classifier(self.hidden, 64, 1, batch_norm=False, slope=0.2))
        unknown_weight = 1 / len(self.classes_) if self.unknown_weight is None else self.unknown_weight

        def loss(progress: float) -> Tensor:
            (x, y), (x_target, unknown) = next(source), next(target)
            features = self.head_.features(self.body_(torch.cat([x, x_target])))
            logits, target_logits = self.head_.output(features).chunk(2)
            as_source, as_target = discriminator(reverse_gradient(features, ramp(progress)))[:, 0].chunk(2)
            alignment = softplus(-as_source).mean() + weighted_mean(softplus(as_target), 1 - unknown)
            return (
                functional.cross_entropy(logits, y)
                + self.alignment_weight * alignment
                + self.entropy_weight * weighted_mean(entropy(target_logits), 1 - unknown)
                + unknown_weight * weighted_mean(-target_logits.log_softmax(dim=1)[:, -1], unknown)
            )

        trainer.run(steps, Update(loss, self._optimiser(self.body_, self.head_, discriminator)), name="Adapting")
