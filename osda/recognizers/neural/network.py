"""The estimator that the recognizers with a network of their own extend."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Annotated, Any, ClassVar

import torch
from annotated_types import Ge
from torch import Tensor, nn

from osda.contract.estimator import parameters
from osda.contract.settings import Count, Positive, Share
from osda.contract.training_data import TrainingData
from osda.core.arrays import Array, chunks
from osda.core.devices import choose_device
from osda.recognizers.neural.rejection_rule import Outputs, RejectionRule, proportional_scaler, unseen_by_network
from osda.training import NetworkEstimator, Trainer, Update
from osda.training.batches import Batches
from osda.training.heads import Classifier, Dropout
from osda.training.scaling import scaled_rows

_ROWS_AT_ONCE = 2048


@parameters
class NeuralRecognizer(RejectionRule, NetworkEstimator):
    """A network that is trained on the source, and a rule on its outputs.

    A method implements ``_raw_scores``, and whichever of ``_build``, ``_loss``, ``_train`` and ``_forward`` differ from
    those of a plain classifier.

    Parameters
    ----------
    hidden : int
        The width of the hidden layer on features. A backbone that trains takes that layer's place.
    dropout : float
        Before the last layer.
    smoothing : float
        The share of each label that cross-entropy spreads over all classes.
    """

    quick_settings: ClassVar[Mapping[str, Any]] = {"steps": 1, "batch_size": 4, "hidden": 8}
    epochs: ClassVar[int] = 20
    head_steps: ClassVar[tuple[int, int]] = (100, 3000)
    finetune_steps: ClassVar[tuple[int, int]] = (200, 3000)

    batch_size: Annotated[int, Ge(2)] = 64
    learning_rate: Positive = 3e-3
    hidden: Count = 256
    dropout: Share = 0.0
    smoothing: Share = 0.1

    def _build(self, width: int, n_classes: int) -> nn.Module:
        return self._classifier(width, n_classes)

    def _classifier(self, width: int, n_outputs: int) -> Classifier:
        head = Classifier(width, *([] if self._body_learns else [self.hidden]), n_outputs)
        head.features.append(Dropout(self.dropout))
        return head

    def _forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """``Outputs``, for a batch of scaled features or normalised images."""
        features = self._encode(x)
        return self._head.output(features), features

    def _encode(self, x: Tensor) -> Tensor:
        features: Tensor = self._head.features(self.body_(x))
        return features

    def _logits(self, x: Tensor) -> Tensor:
        logits: Tensor = self._head.output(self._encode(x))
        return logits

    def _loss(self, x: Tensor, y: Tensor) -> Tensor:
        return self._cross_entropy(self._logits(x), y)

    def _cross_entropy(self, logits: Tensor, y: Tensor) -> Tensor:
        return nn.functional.cross_entropy(logits, y, label_smoothing=self.smoothing)

    def _train(self, trainer: Trainer, data: TrainingData) -> None:
        self._descend(trainer, self._n_steps(data), self._loss, self._source(trainer, data))

    def _descend(
        self, trainer: Trainer, steps: int, loss: Callable[..., Tensor], batches: Iterator[tuple[Tensor, ...]]
    ) -> None:
        trainer.run(steps, Update(lambda _: loss(*next(batches)), self._optimiser(self.body_, self.head_)))

    @property
    def _head(self) -> Any:
        """``head_``, whose parts each method names for itself."""
        return self.head_

    @property
    def _body_learns(self) -> bool:
        return self.tuned_

    def _fit(self, data: TrainingData) -> None:
        self._fit_rule(data, self._fit_network(data))

    def _fit_network(self, data: TrainingData) -> Array:
        """Train, and give a mask of the rows that were held out."""
        held = unseen_by_network(data)
        NetworkEstimator._fit(self, replace(data, X=data.X[~held], y=data.y[~held]))
        return held

    def _prepare(self, data: TrainingData) -> TrainingData:
        if self.tuned_ or self.n_components:
            return super()._prepare(data)
        self.body_, self.width_ = nn.Identity(), data.X.shape[1]
        self.scaling_ = scaling = proportional_scaler(data)
        return replace(data, X=scaled_rows(scaling, data.X), X_unknown=scaled_rows(scaling, data.X_unknown))

    def _settle(self) -> None:
        super()._settle()
        if self._body_learns:  # the body's rounding is that of float32 anyway, and convolutions in float64 are slow
            self.head_.float()

    @torch.no_grad()
    def _run(self, X: Any) -> Outputs:
        if not self._body_learns:
            blocks = (self._vectors(X[chunk]) for chunk in chunks(len(X), _ROWS_AT_ONCE))
            return Outputs.concatenate([_as_outputs(self._forward(block)) for block in blocks])
        device, network = choose_device(self.device), nn.ModuleList([self.body_, self.head_])
        network.to(device)
        parts = [_as_outputs(self._forward(batch)) for batch in self._plain(X, device)]
        network.cpu()
        return Outputs.concatenate(parts)

    def as_module(self) -> nn.Module:
        from osda.recognizers.neural.exporting import NetworkWithRule

        return NetworkWithRule.of(self, self)


def with_unknowns(source: Batches, unknowns: Iterator[tuple[Tensor, ...]], code: int) -> Iterator[tuple[Tensor, ...]]:
    """Batches of both, so that batch normalisation cannot tell them apart. The unknowns have the class ``code``."""
    for (x, y), (extra,) in zip(source, unknowns, strict=False):
        yield torch.cat([x, extra]), torch.cat([y, y.new_full((len(extra),), code)])


def _as_outputs(tensors: tuple[Tensor, Tensor]) -> Outputs:
    return Outputs(*(tensor.cpu().double().numpy() for tensor in tensors))
