"""Raw items as an exported model takes them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from osda.backbones.array_encoder import ExpressionEncoder
from osda.backbones.encoders import ArrayEncoder, Encoder, ImageEncoder, TableEncoder
from osda.backbones.image import ImageBackbone, decode_batches
from osda.backbones.module import OwnNetwork
from osda.backbones.pipelines import AffineSteps
from osda.backbones.row_encoders import OwnEncoder, ReducedEncoder
from osda.contract.estimator import OpenSetEstimator
from osda.contract.recording import Recording, record
from osda.core.arrays import Array, dense
from osda.core.errors import InputError, note
from osda.core.scaling import Scaler
from osda.data.dataset import Dataset


def image_backbone(method: OpenSetEstimator, encoder: Encoder) -> ImageBackbone | None:
    """The backbone of a model that reads images, whether the encoder holds it or the method."""
    return encoder.backbone or method.backbone_ if isinstance(encoder, ImageEncoder) else None


def exported_inputs(method: OpenSetEstimator, encoder: Encoder, dataset: Dataset) -> Array:
    """Resized and cropped uint8 pixels, or float32 rows."""
    if (backbone := image_backbone(method, encoder)) and dataset.kind == "images":
        failures: dict[int, str] = {}
        batches = list(decode_batches(dataset.items, list(range(len(dataset))), backbone.preprocessing, 64, failures))
        for row, reason in failures.items():
            raise InputError(f"{dataset.name}: {dataset.ids[row]} cannot be read ({reason}). Mend it or leave it out.")
        return np.concatenate([pixels for _, pixels in batches])
    steps = RowSteps.of(encoder)
    X = steps.read(dataset)
    rows = np.asarray(dense(X), dtype=np.float32)
    return rows.reshape(-1, *steps.shape) if steps.shape else rows


@dataclass(frozen=True)
class RowSteps:
    """An encoder of rows in two parts: ``read``, which no graph can hold, and then ``maps``, which go into the graph.

    Attributes
    ----------
    shape
        That of one item as the first of ``maps`` takes it.
    is_raw
        Whether ``read`` only lines up the user's own numbers.
    """

    read: Callable[[Dataset], Any]
    maps: tuple[OwnNetwork | AffineSteps | Scaler, ...] = ()
    shape: tuple[int, ...] | None = None
    is_raw: bool = True

    @classmethod
    def of(cls, encoder: Encoder) -> "RowSteps":
        match encoder:
            case ReducedEncoder(inner=inner, space=space) if (projection := space.projection) is not None:
                steps, reduction = cls.of(inner), AffineSteps("reduction", projection, np.zeros(1))
                return replace(steps, maps=(*steps.maps, reduction), shape=steps.shape or (space.n_columns,))
            case ExpressionEncoder(inner=inner):
                steps = cls.of(inner)
                return replace(steps, read=lambda dataset: steps.read(encoder.conform(dataset)))
            case OwnEncoder(mapping=OwnNetwork() as network):
                return cls(encoder.inputs, (network,), network.shape)
            case OwnEncoder(mapping=AffineSteps() as affine):
                return cls(encoder.inputs, (affine,), (affine.n_inputs,))
            case ArrayEncoder(is_counts=None | False) | TableEncoder(text_column=None) if not getattr(
                encoder, "categories", None
            ):
                if (scaling := encoder.scaling) is None or scaling.fill is None:
                    return cls(_rows_from(encoder))
                return cls(
                    _rows_from(replace(encoder, scaling=Scaler(fill=scaling.fill))), (scaling,), scaling.fill.shape
                )
        return cls(_rows_from(encoder), is_raw=False)

    def note_what_stays_outside(self) -> None:
        if not self.is_raw:
            note(
                "Text, categories, counts and a pipeline's own steps stay outside: "
                "`Model.onnx_inputs` makes the inputs."
            )

    def features(self, inputs: Array) -> Array:
        """What the encoder itself makes of what ``read`` gives."""
        rows = inputs.reshape(len(inputs), -1)
        for mapping in self.maps:
            rows = mapping(rows, "cpu") if isinstance(mapping, OwnNetwork) else mapping(rows)
        return rows


def has_network(method: OpenSetEstimator, encoder: Encoder) -> bool:
    """Whether any part of what a graph would hold is written in torch."""
    if method.raw_input or hasattr(method, "as_module") or image_backbone(method, encoder):
        return True
    return any(isinstance(mapping, OwnNetwork) for mapping in RowSteps.of(encoder).maps)


def recorded_map(mapping: AffineSteps | Scaler) -> Recording:
    def mapped(rows: Any) -> tuple[Any]:
        if isinstance(mapping, Scaler):  # to a recording, isnan is never true
            rows = np.where(rows != rows, mapping.fill, rows)
        return (mapping(rows),)

    sizes = np.asarray(mapping.fill if isinstance(mapping, Scaler) else mapping.weights).shape
    return record(mapped, np.ones((min({2, 3, 4} - set(sizes)), sizes[0]), np.float32))


def _rows_from(encoder: Encoder) -> Callable[[Dataset], Any]:
    def read(dataset: Dataset) -> Any:
        encoded = encoder.encode(dataset)
        for name, reason in encoded.unreadable.items():
            raise InputError(f"{dataset.name}: item {name} cannot be read ({reason}). Mend it or leave it out.")
        return encoded.X

    return read
