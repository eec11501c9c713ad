"""Encoders that map rows of numbers to features: by the user's own network or pipeline, or by a projection."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from osda.backbones.choice import BackboneChoice
from osda.backbones.encoders import Encoded, Encoder
from osda.backbones.module import OwnNetwork
from osda.backbones.pipelines import AffineSteps, OwnSteps, reads_text
from osda.contract.features import FeatureSpace
from osda.core.arrays import Array
from osda.core.errors import InputError, listing
from osda.data.cells import to_numbers, to_text
from osda.data.columns import is_label_name, locate
from osda.data.dataset import Dataset
from osda.data.matrices import as_table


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
        dataset = picked(dataset, self.columns)
        items = dataset.items
        if isinstance(self.mapping, OwnSteps):
            is_text = reads_text(self.mapping.pipeline.value) and dataset.kind == "table"
            return to_text(items.iloc[:, 0]) if is_text else items
        if items.shape[1] != (wanted := self.mapping.n_inputs):
            raise InputError(f"{dataset.name} has {items.shape[1]:,} feature columns, but your model reads {wanted:,}.")
        return _numbers(items, dataset.name)

    def describe(self) -> dict[str, Any]:
        return {"kind": "table" if self.columns else "array", "backbone": self.mapping.name}


@dataclass(frozen=True)
class ReducedEncoder(Encoder):
    """Projects another encoder's wide sparse rows into the space of some class statistics."""

    inner: Encoder
    space: FeatureSpace

    def encode(self, dataset: Dataset, device: str | None = None) -> Encoded:
        return self.reduce(self.inner.encode(dataset, device))

    def reduce(self, encoded: Encoded) -> Encoded:
        """Summed in float64, as a method does it, so that a row which the user labelled keeps its digest."""
        rows = self.space.check(encoded.X)
        return replace(encoded, X=self.space.dense(rows.astype(np.float64)).astype(rows.dtype))

    def describe(self) -> dict[str, Any]:
        return self.inner.describe()


def picked(dataset: Dataset, columns: list[str] | None) -> Dataset:
    """With only the columns that the user's model reads, under its names and in its order."""
    if dataset.kind == "images":
        raise InputError(f"{dataset.name} holds images, but the model reads rows. Pass a table or an array.")
    dataset = as_table(dataset, columns) if columns else dataset
    if dataset.kind != "table":
        return dataset
    columns = columns or feature_columns(dataset) or []
    found = locate(columns, dataset.items)
    if len(columns) == 1 and found == [None]:  # a list of texts has no name for its column
        found = [dataset.options.text_column]
    if absent := [name for name, present in zip(columns, found, strict=True) if present is None]:
        raise InputError(f"{dataset.name} lacks the feature columns {listing(absent)}, which your model reads.")
    return replace(dataset, items=dataset.items[found].set_axis(columns, axis=1))


def feature_columns(dataset: Dataset) -> list[str] | None:
    """A table's columns in their order, less its ids and any labels that a target came with."""
    if dataset.kind != "table":
        return None
    columns = [name for name in dataset.items if name != dataset.options.id_column]
    if dataset.labels is not None or dataset.options.label_column:
        return columns
    is_coordinate = {"x", "y"} <= set(map(str.lower, columns))
    return [name for name in columns if not is_label_name(name) or (is_coordinate and name.lower() == "y")]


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
    choice.refuse_image_options(dataset.name)
    columns = feature_columns(dataset)
    shape = shape or (dataset.items.shape[1:] if columns is None else (len(columns),))
    network = OwnNetwork.of(choice.backbone, shape, n_classes, classifies)
    return OwnEncoder(network, columns), network


def flatten_tensors(data: Any) -> tuple[Any, tuple[int, ...] | None]:
    """A tensor of real numbers is a network's input as it stands. Give it as rows, and the shape of one item."""
    X, *labels = data if isinstance(data, tuple) else (data,)
    if not (hasattr(X, "is_floating_point") and X.is_floating_point() and X.ndim > 1):
        return data, None
    rows = X.detach().cpu().float().flatten(1).numpy()
    return (rows, *labels) if labels else rows, tuple(X.shape[1:])


def _numbers(items: Any, name: str) -> Any:
    is_table = isinstance(items, pd.DataFrame)
    rows: Array = np.column_stack([to_numbers(items[column])[0] for column in items]) if is_table else items
    if not sparse.issparse(rows):
        for row, column in np.argwhere(~np.isfinite(rows))[:1]:
            shown = repr(items.columns[column]) if is_table else column + 1
            raise InputError(f"{name}: row {row + 1}, column {shown} is not a finite number, and your model needs one.")
    return rows
