"""One notion of "the classifier", for every score that can sit on any."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from sklearn.utils.metaestimators import available_if

from osda.backbones.supplied import Supplied
from osda.contract.estimator import parameters
from osda.contract.settings import Count, Positive, check_settings
from osda.contract.training_data import TrainingData
from osda.core.arrays import Array, hold_out
from osda.core.errors import InputError, did_you_mean
from osda.core.linear import LinearHead
from osda.core.scaling import Scaler
from osda.recognizers.neural.rejection_rule import HELD_OUT_SHARE, Outputs, RejectionRule, proportional_scaler
from osda.recognizers.neural.scores.classifiers import GivenClassifier, LinearClassifier, class_columns

if TYPE_CHECKING:
    from torch import nn

    from osda.recognizers.neural.network import NeuralRecognizer

# The classifiers that are networks, and the raw items that each reads.
_NETWORKS = {"mlp": None, "cnn": "images", "text-cnn": "text", "backbone": "images"}
_KINDS = ["linear", *_NETWORKS, "logits"]
# What the workflows ask of a fitted method, and the network knows.
_THE_NETWORKS_OWN = {"space_", "n_features_in_", "backbone_", "tuned_", "body_"}


@parameters
class ClassifierScore(RejectionRule):
    """A rule on the outputs of a classifier, which is trained here or given.

    Parameters
    ----------
    classifier
        To train one: ``"linear"`` (logistic regression) or ``"mlp"`` on features, ``"cnn"`` on images, ``"text-cnn"``
        on words. For your own: a torch module or a fitted scikit-learn classifier that reads the rows, ``"backbone"``
        for the image network in ``backbone``, or ``"logits"`` if the rows are its outputs.
    classes : sequence, mapping or path, optional
        The names of your own classifier's outputs. By default its ``classes_``, or the source's classes, sorted.
    C : float
        For ``"linear"``: the inverse strength of the penalty, on standardised rows with a mean squared length of 1.
    training : dict, optional
        For a network that is trained here: the trainer's settings, such as ``{"steps": 500}``.
    backbone, image_size, device
        For ``"cnn"`` and ``"backbone"``, as for any network method.
    """

    reads: ClassVar[tuple[str, ...]] = ("features", "images", "text")
    # Whether the rule measures distances, for which logistic regression must not read standardised pixels.
    measures_distances: ClassVar[bool] = False

    classifier: Any = "linear"
    classes: Any = None
    C: Positive = 10.0
    training: dict[str, Any] | None = None
    backbone: Any = None
    image_size: Count | None = None
    device: str | None = None

    @property
    def raw_input(self) -> str | None:
        return _NETWORKS.get(self._kind)

    @available_if(lambda method: method._kind in _NETWORKS)  # type: ignore[untyped-decorator]
    def as_module(self) -> "nn.Module":
        """A float32 copy, in evaluation mode, from features or normalised images to ``predict_proba``'s columns."""
        from osda.recognizers.neural.exporting import NetworkWithRule

        return NetworkWithRule.of(self, self.network_, self.columns_)

    @property
    def _kind(self) -> str:
        return self.classifier if isinstance(self.classifier, str) else "model"

    @property
    def _is_given(self) -> bool:
        return self._kind in ("backbone", "logits", "model")

    def _read_training_rows(self, X: Any, X_target: Any, rng: np.random.Generator) -> tuple[Any, Any]:
        self._check_choice()
        if self._kind in _NETWORKS:
            self.network_ = self._new_network()
            return self.network_._read_training_rows(X, X_target, rng)
        names = getattr(self.classifier, "feature_names_in_", None)
        if names is not None and set(names) <= set(getattr(X, "columns", ())):
            X = X[names]
        rows = super()._read_training_rows(X, X_target, rng)
        if self._kind == "model":
            shape = tuple(X.shape[1:]) if getattr(X, "ndim", 2) > 2 else rows[0].shape[1:]
            self.classifier_: Any = GivenClassifier.of(self.classifier, shape)
        elif self._kind == "logits":
            self.classifier_ = GivenClassifier(None)
        return rows

    def _check_choice(self) -> None:
        kind = self._kind
        if isinstance(self.classifier, str) and kind not in _KINDS:
            raise InputError(f"There is no classifier {kind!r}.{did_you_mean(kind, _KINDS)} Choose from {_KINDS}.")
        users = {"training": ["mlp", "cnn", "text-cnn"], "backbone": ["cnn", "backbone"]}
        for setting, kinds in (users | {"classes": ["backbone", "logits", "model"]}).items():
            if getattr(self, setting) is not None and kind not in kinds:
                raise InputError(f"The setting {setting} is for the classifiers {kinds}, not {kind!r}. Leave it out.")

    def _new_network(self) -> "NeuralRecognizer":
        from osda.recognizers.neural.scores.networks import new_network

        shared = {name: getattr(self, name) for name in ("backbone", "image_size", "device", "random_state")}
        network = new_network(self._kind, self.training or {}, **shared)
        check_settings(network)
        return network

    def _read_chunks(self, X: Any) -> Iterator[Any]:
        return self.network_._read_chunks(X) if self._kind in _NETWORKS else super()._read_chunks(X)

    def _fit(self, data: TrainingData) -> None:
        self.columns_: Array | None = None
        if self._kind in _NETWORKS:
            self.network_.classes_ = self.classes_
            held = self.network_._fit_network(data)
        else:
            held = hold_out(data.y, HELD_OUT_SHARE, data.rng)
        if self._kind == "linear":
            # The smaller validation fit gets a larger C, so that its probabilities are as sharp as the final fit's.
            standardiser = proportional_scaler(data) if self.measures_distances else Scaler.standard(data.X)
            self.classifier_ = LinearClassifier.fit(data.X[~held], data.y[~held], self.C / np.mean(~held), standardiser)
        elif self._is_given:
            self.columns_ = self._matched_columns(data)
        self._fit_rule(data, held)
        if self._kind == "linear":
            self.classifier_ = LinearClassifier.fit(data.X, data.y, self.C, standardiser)
        if self._kind not in ("mlp", "cnn", "text-cnn"):
            self._learn_from_all(data)

    def _learn_from_all(self, data: TrainingData) -> None:
        self._learn_from(data, np.ones(len(data.y), dtype=bool))

    def _matched_columns(self, data: TrainingData) -> Array:
        """Where the source's classes are among the outputs of the user's classifier."""
        outputs = self._all_outputs(data.X)
        names = getattr(self.classifier, "classes_", None) if self.classes is None else self.classes
        columns = class_columns(names, self.classes_, max(outputs.logits.shape[1], 2))
        if (right := np.mean(outputs.of_classes(columns).logits.argmax(axis=1) == data.y)) < min(
            0.5, 1.5 / data.n_classes
        ):
            raise InputError(
                f"Your classifier names only {right:.0%} of the source rightly. Name its outputs, in their order, in "
                "the setting classes, and prepare the rows as they were when it was trained."
            )
        return columns

    def _all_outputs(self, X: Any) -> Outputs:
        if self._kind in _NETWORKS:
            self.network_.device = self.device
            return self.network_._run(X)
        outputs: Outputs = self.classifier_(X) if self._kind == "linear" else self.classifier_(X, self.device)
        return outputs

    def _run(self, X: Any) -> Outputs:
        return self._all_outputs(X).of_classes(self.columns_)

    def _last_layer(self, features: Array) -> LinearHead:
        """The layer that turns these features into all of the classifier's logits."""
        if self._kind in _NETWORKS:
            from osda.backbones.dense_top import linear_head

            output = self.network_._head.output
            return linear_head(output.weight, output.bias)
        layer: LinearHead = self.classifier_.head if self._kind == "linear" else self.classifier_.last_layer(features)
        return layer

    def _export_settings(self) -> dict[str, Any]:
        settings = super()._export_settings()
        return settings | {"classifier": self.classifier_.stored} if self._kind == "model" else settings

    def _export_state(self) -> dict[str, Any]:
        state = super()._export_state()
        return state | {"network_": state["network_"]._export_state()} if "network_" in state else state

    def _restore_state(self, state: dict[str, Any]) -> None:
        super()._restore_state(state)
        if isinstance(self.classifier, Supplied):
            self.classifier = self.classifier.value
        if "network_" in state:
            self.network_ = self._new_network()
            self.network_._restore_state(state["network_"])
            self.device = self.network_.device

    def __sklearn_clone__(self) -> Self:
        """scikit-learn's own way would make the user's classifier forget its training."""
        return type(self)(**self.get_params(deep=False))

    def __getattr__(self, name: str) -> Any:
        if name in _THE_NETWORKS_OWN and "network_" in vars(self):
            return getattr(self.network_, name)
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
