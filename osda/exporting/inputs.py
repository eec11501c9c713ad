"""Raw items as an exported model takes them."""

from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse

from osda.arrays import Array
from osda.backbones.image import ImageBackbone, decode_batches
from osda.backbones.module import OwnNetwork
from osda.backbones.pipelines import OwnSteps
from osda.backbones.row_encoders import OwnEncoder, unreduced
from osda.data.dataset import Dataset
from osda.data.encoders import ImageEncoder
from osda.errors import InputError

if TYPE_CHECKING:
    from osda.model import Model


def image_backbone(model: "Model") -> ImageBackbone | None:
    """The backbone of a model that reads images, whether the encoder holds it or the method."""
    return model.encoder.backbone or model.method.backbone_ if isinstance(model.encoder, ImageEncoder) else None


def exported_inputs(model: "Model", dataset: Dataset) -> Array:
    """Resized and cropped uint8 pixels, or float32 rows."""
    backbone, encoder = image_backbone(model), unreduced(model.encoder)
    if backbone and dataset.kind == "images":
        failures: dict[int, str] = {}
        batches = list(decode_batches(dataset.items, list(range(len(dataset))), backbone.preprocessing, 64, failures))
        for row, reason in failures.items():
            raise InputError(f"{dataset.name}: {dataset.ids[row]} cannot be read ({reason}). Mend it or leave it out.")
        return np.concatenate([pixels for _, pixels in batches])
    mapping = encoder.mapping if isinstance(encoder, OwnEncoder) else None
    if isinstance(encoder, OwnEncoder) and not isinstance(mapping, OwnSteps):
        X = encoder.inputs(dataset)  # the mapping is part of the graph
    else:
        X = encoder.encode(dataset).X
    rows = np.asarray(X.toarray() if sparse.issparse(X) else X, dtype=np.float32)
    return rows.reshape(-1, *mapping.shape) if isinstance(mapping, OwnNetwork) else rows
