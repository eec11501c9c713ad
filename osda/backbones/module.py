"""The user's own torch module as the backbone, for images or for rows of numbers."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from osda.arrays import Array, chunks
from osda.backbones.image import ImageBackbone
from osda.backbones.supplied import Supplied, hash_weights
from osda.errors import InputError, note
from osda.linear import LinearHead
from osda.storage.state import stored

if TYPE_CHECKING:
    from torch import Tensor, nn


@stored
@dataclass(frozen=True)
class OwnNetwork:
    """A module, the shape of one item as it takes it, and the classifying layer whose input is the features, if any."""

    module: Supplied
    shape: tuple[int, ...]
    layer: str | None

    @classmethod
    def of(cls, original: "nn.Module", shape: tuple[int, ...], n_classes: int | None, classifies: bool) -> "OwnNetwork":
        from osda.backbones.features import is_classifier, probe

        module = Supplied.of(original)
        layer = probe(module.value, shape)[1]
        if layer is not None and (classifies or is_classifier(module.value, layer, n_classes)):
            note(f"The features are the input of the last layer of your {module.name}, {layer!r}.")
            return cls(module, shape, layer)
        return cls(module, shape, None)

    @property
    def name(self) -> str:
        return self.module.name

    @property
    def n_inputs(self) -> int:
        return math.prod(self.shape)

    def network(self) -> "nn.Module":
        from osda.backbones.features import FeatureNetwork

        return FeatureNetwork(self.module.value, self.layer)

    def head(self) -> LinearHead:
        if self.layer is None:
            raise InputError(
                f"Your {self.name} does not end in a torch.nn.Linear, so its classes cannot be read from it. "
                "Adapt with labelled source data, and pass the network as backbone."
            )
        linear = self.module.value.get_submodule(self.layer)
        return linear_head(linear.weight, linear.bias)

    def __call__(self, X: Any, device: str | None = None) -> Array:
        """The features of rows, each of which is one flattened input."""
        import torch

        from osda.devices import choose_device

        where = choose_device(device)
        network, parts = self.network().to(where).eval(), []
        for chunk in chunks(X.shape[0], int(np.clip(2**21 // X.shape[1], 1, 1024))):
            rows = torch.tensor(X[chunk].toarray() if sparse.issparse(X) else np.array(X[chunk]), dtype=torch.float32)
            with torch.inference_mode():
                parts.append(network(rows.reshape(-1, *self.shape).to(where)).cpu().numpy())
        return np.concatenate(parts)


@stored
@dataclass(frozen=True)
class ModuleBackbone(ImageBackbone):
    own: OwnNetwork

    def network(self) -> "nn.Module":
        return self.own.network()

    def head(self) -> LinearHead:
        return self.own.head()

    def identity(self) -> str:
        from osda.backbones.features import probe

        # Weights and layers do not show what ``forward`` does with them. Its exact answer to a fixed input does.
        answer = hash_weights({"answer": probe(self.network(), self.own.shape)[0]})
        return f"module {self.own.module.fingerprint} {self.own.layer} {answer} {self.own.module.value!r}"

    def describe(self) -> dict[str, Any]:
        return super().describe() | {"revision": self.own.module.fingerprint}


def linear_head(weight: "Tensor", bias: "Tensor | None") -> LinearHead:
    weights = weight.detach().flatten(1).float().numpy().T
    return LinearHead(weights, np.zeros(weights.shape[1]) if bias is None else bias.detach().float().numpy())
