"""From a dataset's raw items to the rows that a method takes. An encoder is stored in the model."""

from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from osda.arrays import Array
from osda.backbones.choice import choose_backbone
from osda.backbones.image import ImageBackbone, embed_images, find_unreadable
from osda.data.dataset import Dataset
from osda.errors import InputError, listing, warn
from osda.labels import label_key
from osda.storage.state import stored


@dataclass(frozen=True)
class Encoded:
    """The items that could be read, with their rows, and the reason for each id that could not."""

    dataset: Dataset
    X: Any
    positions: Array
    unreadable: dict[str, str] = field(default_factory=dict)

    def take(self, rows: Array) -> "Encoded":
        return Encoded(self.dataset.take(rows), self.X[rows], self.positions[rows], self.unreadable)


class Encoder:
    kind: ClassVar[str]

    def encode(self, dataset: Dataset, device: str | None = None) -> Encoded:
        if dataset.kind != self.kind:
            raise InputError(f"{dataset.name} holds {_KINDS[dataset.kind]}, but the source held {_KINDS[self.kind]}.")
        X, unreadable = self._rows(dataset, device)
        everything = np.arange(len(dataset))
        if not unreadable:
            return Encoded(dataset, X, everything)
        reasons = {str(dataset.ids[row]): reason for row, reason in sorted(unreadable.items())}
        if len(unreadable) == len(dataset):
            raise InputError(f"None of the items in {dataset.name} can be read: {listing(reasons.values(), 1)}.")
        warn(f"{dataset.name}: {len(reasons):,} item(s) cannot be read and are left out: {listing(reasons)}.")
        return Encoded(dataset, X, everything, reasons).take(np.delete(everything, list(unreadable)))

    def describe(self) -> dict[str, Any]:
        """What a run's summary says of the preprocessing."""
        return {"kind": self.kind}

    def _rows(self, dataset: Dataset, device: str | None) -> tuple[Any, dict[int, str]]:
        """A row for every item, and the reason for each row that holds nothing of use."""
        raise NotImplementedError


_KINDS = {"images": "images", "table": "a table", "array": "an array of features"}


@stored
@dataclass(frozen=True)
class ImageEncoder(Encoder):
    """Embeds images. With no backbone it passes them on, to a method that has its own."""

    kind: ClassVar[str] = "images"

    backbone: ImageBackbone | None

    def describe(self) -> dict[str, Any]:
        return super().describe() | (self.backbone.describe() if self.backbone else {})

    def _rows(self, dataset: Dataset, device: str | None) -> tuple[Any, dict[int, str]]:
        if self.backbone is None:
            return dataset.items, find_unreadable(dataset.items)
        return embed_images(dataset.items, self.backbone, device, description=dataset.name)


@stored
@dataclass(frozen=True)
class ArrayEncoder(Encoder):
    kind: ClassVar[str] = "array"

    n_columns: int

    def _rows(self, dataset: Dataset, device: str | None) -> tuple[Any, dict[int, str]]:
        if dataset.items.shape[1] != self.n_columns:
            raise InputError(
                f"{dataset.name} has {dataset.items.shape[1]:,} columns, but the source has {self.n_columns:,}. "
                "Both need the same features."
            )
        return dataset.items, {}


@stored
@dataclass(frozen=True)
class TableEncoder(Encoder):
    kind: ClassVar[str] = "table"

    columns: list[str]

    @classmethod
    def fit(cls, source: Dataset, target: Dataset) -> "TableEncoder":
        keys = {label_key(column) for column in target.items}
        shared = [column for column in source.items if label_key(column) in keys]
        if not shared:
            raise InputError(
                f"{source.name} ({listing(source.items, 3)}) and {target.name} ({listing(target.items, 3)}) share no "
                "feature column. Columns match by name."
            )
        if n_alone := source.items.shape[1] + len(keys) - 2 * len(shared):
            warn(f"{n_alone:,} columns occur in only one of the tables. The {len(shared):,} shared ones are used.")
        return cls(shared)

    def _rows(self, dataset: Dataset, device: str | None) -> tuple[Any, dict[int, str]]:
        frame = dataset.items.rename(columns=label_key)
        if absent := [column for column in self.columns if label_key(column) not in frame]:
            raise InputError(
                f"{dataset.name} lacks the model's columns {listing(absent)}. To use the columns that it shares "
                "with the source, run `osda adapt SOURCE TARGET`."
            )
        X = frame[[label_key(column) for column in self.columns]].apply(pd.to_numeric, errors="coerce").to_numpy(float)
        for row, column in np.argwhere(~np.isfinite(X))[:1]:
            raise InputError(f"{dataset.name}: row {row + 1}, column {self.columns[column]!r} is not a finite number.")
        return X, {}


def fit_encoder(
    source: Dataset,
    target: Dataset | None = None,
    *,
    backbone: Any = None,
    image_size: int | None = None,
    raw_input: str | None = None,
) -> Encoder:
    """The encoder for this kind of source. ``raw_input`` is the method's."""
    if target is not None and target.kind != source.kind:
        raise InputError(f"{source.name} holds {_KINDS[source.kind]}, but {target.name} holds {_KINDS[target.kind]}.")
    if source.kind == "images":
        return ImageEncoder(None if raw_input else choose_backbone(backbone, source.items, image_size))
    if backbone is not None or raw_input:
        raise InputError(f"A backbone reads images, but {source.name} holds {_KINDS[source.kind]}.")
    if source.kind == "table":
        return TableEncoder.fit(source, target or source)
    return ArrayEncoder(source.items.shape[1])
