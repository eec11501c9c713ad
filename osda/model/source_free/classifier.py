"""A classifier that the user trained, as an encoder, class names, and a linear layer or its answers."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from osda.backbones.checkpoint import CheckpointBackbone
from osda.backbones.choice import BackboneChoice
from osda.backbones.encoders import Encoded, Encoder, ImageEncoder, fit_encoder
from osda.backbones.module import ModuleBackbone
from osda.backbones.pipelines import feature_steps, is_linear, linear_part, probabilities_of, reads_text
from osda.backbones.row_encoders import OwnEncoder, feature_columns, network_encoder, picked
from osda.backbones.supplied import is_torch_module
from osda.core.arrays import Array
from osda.core.errors import InputError
from osda.core.labels import match
from osda.core.linear import LinearHead
from osda.data.class_names import read_classes
from osda.data.dataset import Dataset
from osda.model.source_free.inference import infer_statistics, statistics_from_answers
from osda.model.source_free.statistics import ClassStatistics


@dataclass(frozen=True)
class OwnClassifier:
    """``linearised`` gives, for some features, the linear layer that is most like the classifier."""

    name: str
    encoder: Encoder
    linearised: Callable[[Array], LinearHead]
    labels: Array

    @classmethod
    def of_network(
        cls, choice: BackboneChoice, classes: Any, target: Dataset, shape: tuple[int, ...] | None
    ) -> "OwnClassifier":
        """From a module or a checkpoint. ``shape`` is that of one input, if the target came as a tensor."""
        if classes is None:
            raise InputError(
                "A network does not know its classes' names. Give them in output order: classes (--classes FILE)."
            )
        labels = read_classes(classes)
        if target.kind != "images":
            if not is_torch_module(choice.backbone):
                raise InputError(f"A checkpoint's network reads images, and {target.name} holds none.")
            encoder, network = network_encoder(choice, target, shape, classifies=True)
            return cls(network.name, encoder, network.head(), labels)
        backbone = choice.for_images(target.items, classifies=True)
        if isinstance(backbone, ModuleBackbone):
            return cls(backbone.name, ImageEncoder(backbone), backbone.own.head(), labels)
        assert isinstance(backbone, CheckpointBackbone)
        head = backbone.head()
        return cls(backbone.name, ImageEncoder(backbone), lambda _: head, labels)

    def statistics(self, target: Encoded, rng: np.random.Generator) -> ClassStatistics:
        return infer_statistics(self.head, self.labels, target.X, rng)

    def head(self, features: Array) -> LinearHead:
        """A column for each of ``labels``."""
        head = self.linearised(features)
        if len(head.bias) == 1:  # one logit, for the second of two classes
            head = LinearHead(head.weights * [-0.5, 0.5], head.bias * [-0.5, 0.5])
        _check_names(self.name, self.labels, len(head.bias))
        if len(head.weights) != features.shape[1]:
            raise InputError(f"The last layer of your {self.name} does not read its features. Give a labelled SOURCE.")
        return head


@dataclass(frozen=True)
class AnsweredTarget:
    """All that is needed of a classifier that is not linear: its ``probabilities`` for each item of the target."""

    name: str
    encoder: Encoder
    probabilities: Array
    labels: Array

    def statistics(self, target: Encoded, rng: np.random.Generator) -> ClassStatistics:
        _check_names(self.name, self.labels, self.probabilities.shape[1])
        return statistics_from_answers(self.probabilities[target.positions], self.labels, target.X, rng)


def of_scikit_learn(model: Any, classes: Any, target: Dataset) -> OwnClassifier | AnsweredTarget:
    model = getattr(model, "best_estimator_", model)
    name, has_weights, labels = type(model).__name__, is_linear(model), np.asarray(model.classes_)
    if classes is not None:
        names = read_classes(classes)
        # The model's own names in another order are still its names, and no new ones for its outputs.
        if len(names) != len(labels) or (match(names, labels) < 0).any():
            labels = names
    columns = getattr(model, "feature_names_in_", feature_columns(target))
    if reads_text(model):
        columns = [target.options.text_column] if target.options.text_column else columns
        if columns is None or len(columns) != 1:
            raise InputError(f"Your pipeline reads text. Name the column of {target.name} that holds it: text_column.")
    columns = None if columns is None else list(map(str, columns))
    if has_weights:
        head = linear_part(model)
        return OwnClassifier(name, OwnEncoder(feature_steps(model), columns), lambda _: head, labels)
    if reads_text(model):
        own = OwnEncoder(feature_steps(model), columns)
        return AnsweredTarget(name, own, probabilities_of(model, own.inputs(target)), labels)
    # The columns are encoded as a source's would be, so that the saved model needs no step of the user's.
    target = picked(target, columns)
    probabilities = probabilities_of(model, target.items)
    text = target.options.text_column if target.options.text_column in (columns or ()) else None
    target = replace(target, options=replace(target.options, text_column=text))
    # Text is weighed against the other columns by how well each tells the classes apart.
    encoder = fit_encoder(replace(target, labels=probabilities.argmax(axis=1)) if text else target)
    return AnsweredTarget(name, encoder, probabilities, labels)


def _check_names(name: str, labels: Array, n_outputs: int) -> None:
    if len(labels) != n_outputs:
        raise InputError(
            f"Your {name} tells {n_outputs:,} classes apart, but classes (--classes) names {len(labels):,}. Give one "
            "name for each output, in their order."
        )
