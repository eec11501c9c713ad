"""Encoders that map rows of numbers to features: by the user's own network or pipeline, or by a projection."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from osda.arrays import Array
from osda.backbones.choice import BackboneChoice
from osda.backbones.module import OwnNetwork
from osda.backbones.pipelines import AffineSteps, OwnSteps
from osda.contract.features import FeatureSpace
from osda.data.dataset import Dataset
from osda.data.encoders import Encoded, Encoder
from osda.errors import InputError, listing
from osda.labels import label_key
from osda.storage.state import stored


@stored
@dataclass(frozen=True)
class OwnEncoder(Encoder):
    """Gives the user's model its columns as they are, since it was not trained on osda's preprocessing.

    Attributes
    ----------
    columns
        The names by which a table's columns are picked. Without them, the columns are taken in their order.
    """

    mapping: OwnNetwork | AffineSteps | OwnSteps
    columns: list[str] | None

    def encode(self, dataset: Dataset, device: str | None = None) -> Encoded:
        return Encoded(dataset, self.mapping(self.inputs(dataset), device), np.arange(len(dataset)))

    def inputs(self, dataset: Dataset) -> Any:
        if dataset.kind == "images":
            raise InputError(
                f"{dataset.name} holds images, but the model reads rows. Pass an array with a row per item."
            )
        items = self._picked(dataset) if dataset.kind == "table" else dataset.items
        if isinstance(self.mapping, OwnSteps):
            return items
        if items.shape[1] != (wanted := self.mapping.n_inputs):
            raise InputError(f"{dataset.name} has {items.shape[1]:,} feature columns, but your model reads {wanted:,}.")
        return _numbers(items, dataset.name)

    def describe(self) -> dict[str, Any]:
        return {"kind": "table" if self.columns else "array", "backbone": self.mapping.name}

    def _picked(self, dataset: Dataset) -> pd.DataFrame:
        if self.columns is None:
            return dataset.items
        names = {label_key(name): name for name in dataset.items} | {name: name for name in dataset.items}
        found = [names.get(name, names.get(label_key(name))) for name in self.columns]
        if absent := [name for name, present in zip(self.columns, found, strict=True) if present is None]:
            raise InputError(f"{dataset.name} lacks the feature columns {listing(absent)}, which your model reads.")
        return dataset.items[found].set_axis(self.columns, axis=1)


@stored
@dataclass(frozen=True)
class ReducedEncoder(Encoder):
    """Projects another encoder's wide sparse rows into the space of some class statistics."""

    inner: Encoder
    space: FeatureSpace

    def encode(self, dataset: Dataset, device: str | None = None) -> Encoded:
        encoded = self.inner.encode(dataset, device)
        return replace(encoded, X=self.space.dense(self.space.check(encoded.X)))

    def describe(self) -> dict[str, Any]:
        return self.inner.describe()


def unreduced(encoder: Encoder) -> Encoder:
    return encoder.inner if isinstance(encoder, ReducedEncoder) else encoder


def network_encoder(
    choice: BackboneChoice,
    dataset: Dataset,
    shape: tuple[int, ...] | None,
    n_classes: int | None = None,
    classifies: bool = False,
) -> tuple[OwnEncoder, OwnNetwork]:
    """For a module that reads a table's columns in their order, rows of an array, or inputs of ``shape``."""
    if flags := replace(choice, backbone=None).flags():
        raise InputError(f"{listing(flags)} concern images, and {dataset.name} holds none.")
    network = OwnNetwork.of(choice.backbone, shape or dataset.items.shape[1:], n_classes, classifies)
    return OwnEncoder(network, list(dataset.items) if dataset.kind == "table" else None), network


def flatten_tensors(data: Any) -> tuple[Any, tuple[int, ...] | None]:
    """A tensor of real numbers is a network's input as it stands. Give it as rows, and the shape of one item."""
    X, *labels = data if isinstance(data, tuple) else (data,)
    if not (hasattr(X, "is_floating_point") and X.is_floating_point() and X.ndim > 1):
        return data, None
    rows = X.detach().cpu().float().flatten(1).numpy()
    return (rows, *labels) if labels else rows, tuple(X.shape[1:])


def _numbers(items: Any, name: str) -> Any:
    is_table = isinstance(items, pd.DataFrame)
    rows: Array = items.apply(pd.to_numeric, errors="coerce").to_numpy(float) if is_table else items
    if not sparse.issparse(rows):
        for row, column in np.argwhere(~np.isfinite(rows))[:1]:
            shown = repr(items.columns[column]) if is_table else column + 1
            raise InputError(f"{name}: row {row + 1}, column {shown} is not a finite number, and your model needs one.")
    return rows
