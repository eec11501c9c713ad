"""The classifiers that need no training in torch: logistic regression, and the user's own."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from osda.backbones.module import OwnNetwork
from osda.backbones.supplied import Supplied, is_torch_module
from osda.core.arrays import Array, dense
from osda.core.errors import InputError, listing
from osda.core.labels import match
from osda.core.linear import LinearHead
from osda.core.scaling import Scaler
from osda.data.class_names import read_classes
from osda.recognizers.neural.rejection_rule import Outputs

_LEAST_PROBABILITY = 1e-6


@dataclass(frozen=True)
class LinearClassifier:
    """Logistic regression on standardised rows with a mean squared length of 1."""

    standardiser: Scaler
    head: LinearHead

    @classmethod
    def fit(cls, X: Array, y: Array, C: float, standardiser: Scaler) -> "LinearClassifier":
        return cls(standardiser, LinearHead.fit(_scaled(X, standardiser), y, C))

    def __call__(self, X: Array) -> Outputs:
        features = _scaled(X, self.standardiser)
        return Outputs(self.head.logits(features), features)


def _scaled(X: Array, standardiser: Scaler) -> Array:
    scaled: Array = standardiser(X) / X.shape[1] ** 0.5
    return scaled


@dataclass(frozen=True)
class GivenClassifier:
    """Something trained elsewhere, which is never changed.

    Attributes
    ----------
    model
        A ``LinearHead``, an ``OwnNetwork``, a ``Supplied`` scikit-learn classifier, or ``None`` if the rows are logits.
    """

    model: Any

    @classmethod
    def of(cls, model: Any, shape: tuple[int, ...]) -> "GivenClassifier":
        """``shape`` is that of one item as a torch module takes it."""
        if is_torch_module(model):
            return cls(as_classifier(model, shape))
        if not (isinstance(model, LinearHead) or hasattr(model, "classes_")):
            raise InputError(
                f"Your {type(model).__name__} is neither a torch module nor a fitted scikit-learn classifier. Fit it "
                "first, or pass its outputs as the rows, with classifier='logits'."
            )
        return cls(model if isinstance(model, LinearHead) else Supplied.of(getattr(model, "best_estimator_", model)))

    @property
    def stored(self) -> Any:
        """What a model file holds in place of the user's object."""
        return self.model.module if isinstance(self.model, OwnNetwork) else self.model

    def __call__(self, X: Array, device: str | None) -> Outputs:
        model, logits, features = self.model, X, X
        if isinstance(model, LinearHead):
            logits = model.logits(X)
        elif isinstance(model, Supplied):
            logits = _scikit_learn_logits(model.value, X)
        elif model is not None:
            features = model(X, device).astype(np.float64)
            logits = features if model.layers is None else model.head()(features).logits(features)
        return Outputs(logits, features)

    def last_layer(self, features: Array) -> LinearHead:
        model = self.model
        if isinstance(model, LinearHead):
            return model
        if isinstance(model, OwnNetwork) and model.layers is not None:
            return model.head()(features)
        if isinstance(model, Supplied) and hasattr(model.value, "coef_"):
            weights = dense(model.value.coef_).T
            return LinearHead(weights, np.broadcast_to(model.value.intercept_, weights.shape[1]))
        raise InputError(
            "This method reads the classifier's last linear layer and its input, and yours shows none. Give a torch "
            "module that ends in one or a linear scikit-learn model, or use energy, which needs only the logits."
        )


def as_classifier(module: Any, shape: tuple[int, ...]) -> OwnNetwork:
    """The features are the input of the module's very last layer, so that the head gives the module's own logits."""
    network = OwnNetwork.of(module, shape, None, classifies=True)
    return network if network.layers is None else replace(network, layers=(network.layers[1], network.layers[1]))


def _scikit_learn_logits(model: Any, X: Array) -> Array:
    try:
        rows = pd.DataFrame(X, columns=model.feature_names_in_) if hasattr(model, "feature_names_in_") else X
        if hasattr(model, "decision_function"):
            return np.asarray(model.decision_function(rows)).reshape(len(X), -1)
        logs = np.log(np.maximum(model.predict_proba(rows), _LEAST_PROBABILITY))
    except (ValueError, AttributeError) as error:
        raise InputError(f"Your {type(model).__name__} gives no class scores for these rows: {error}") from error
    centred: Array = logs - logs.mean(axis=1, keepdims=True)  # OpenMax needs the winner's logit to be positive
    return centred


def class_columns(names: Any, classes: Array, n_outputs: int) -> Array:
    """The place of each of the source's ``classes`` among outputs that have these ``names``, or else their order."""
    labels = classes if names is None else read_classes(names)
    if len(labels) != n_outputs:
        raise InputError(
            f"Your classifier has {n_outputs:,} outputs, for {len(labels):,} classes. Name each output, in their "
            "order, in the setting classes."
        )
    columns = match(classes, labels)
    if (columns < 0).any():
        raise InputError(
            f"Your classifier has no output for the source's {listing(classes[columns < 0])}. It has "
            f"{listing(labels)}. Mend the setting classes, or leave those classes out."
        )
    return columns
