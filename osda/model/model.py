"""A model: preprocessing, a backbone and a method, which predicts from raw inputs."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np
import pandas as pd

from osda.backbones.encoders import Encoder
from osda.backbones.row_encoders import OwnEncoder, flatten_tensors, unreduced
from osda.backbones.supplied import supplying
from osda.contract import registry
from osda.contract.estimator import OpenSetEstimator
from osda.core.arrays import Array
from osda.core.storage.model_file import read_model_file, write_model
from osda.core.storage.outputs import OutputFile
from osda.data.dataset import Dataset, ReadOptions
from osda.data.domains import read_target
from osda.data.predictions import predictions_table
from osda.model.batches.clusters import Clusters
from osda.model.batches.history import History
from osda.model.delivery import Delivery
from osda.model.drift import Reference
from osda.model.exporting.inputs import exported_inputs
from osda.model.given_items import recognising
from osda.model.source_free.statistics import ClassStatistics

if TYPE_CHECKING:
    from torch import nn


@dataclass
class Model:
    """What ``osda.adapt`` and ``osda.train`` return, and ``osda.load`` opens.

    Attributes
    ----------
    method
        The fitted estimator.
    encoder
        Turns raw items into the method's rows.
    options
        The label, id and text columns of the tables that it was fitted on.
    statistics
        What ``osda.train`` keeps of the source, or ``osda.adapt`` of the source and the batches since, so that the
        next ``osda.adapt`` can do without them.
    reference
        A summary of the rows that it was fitted on, by which ``predict`` notices drift.
    history
        The batches that it was adapted to, and the numbers of their groups.
    """

    method: OpenSetEstimator
    encoder: Encoder
    options: ReadOptions
    statistics: ClassStatistics | Clusters | None = None
    reference: Reference | None = None
    history: History | None = None

    def __post_init__(self) -> None:
        self._loaded_from: Path | None = None

    @property
    def classes_(self) -> Array:
        return self.method.classes_

    @property
    def labels_(self) -> Array:
        """``classes_``, then the unknown label."""
        return self.method.labels_

    def read(self, data: Any, **columns: Any) -> Dataset:
        """``data`` as unlabelled items for this model. ``columns`` replace those of ``options``."""
        if isinstance(unreduced(self.encoder), OwnEncoder):
            data = flatten_tensors(data)[0]
        options = replace(self.options, **{key: name for key, name in columns.items() if name})
        return read_target(data, options, getattr(unreduced(self.encoder), "kind", "table"))

    def predict(
        self,
        data: Any,
        *,
        threshold: float | None = None,
        device: str | None = None,
        label_column: str | None = None,
        id_column: str | None = None,
        text_column: str | None = None,
        layer: str | None = None,
        out: str | PathLike[str] | None = None,
        join: bool = False,
        sort_into: str | PathLike[str] | None = None,
        force: bool = False,
    ) -> pd.DataFrame:
        """A row per item of ``data``, with the columns of ``predictions.csv``.

        Name a column or a layer only where it differs from that of the data that the model was fitted on.

        Parameters
        ----------
        out
            A file to write: ``.csv``, ``.tsv``, ``.parquet``, ``.xlsx``, ``.jsonl`` or ``.h5ad``.
        join
            Add the answers to a copy of ``data``, a table or an AnnData. Without ``out``, that copy is returned.
        sort_into
            A folder for copies of the image files, with a subfolder for each label and group.
        force
            Replace files even if osda did not write them, or they have changed since.
        """
        delivery = Delivery(data, [self._loaded_from], out, join, sort_into, force)
        dataset = self.read(data, label_column=label_column, id_column=id_column, text_column=text_column, layer=layer)
        delivery.prepare(dataset)
        encoded = self.encoder.encode(dataset, device)
        with self._running_on(device):
            decisions = recognising(self.method, self.encoder, encoded).decide(encoded.X, threshold)
        if self.history:
            clusters = self.statistics if isinstance(self.statistics, Clusters) else None
            decisions = self.history.group_numbers.apply(decisions, encoded.X, clusters)
        if self.reference:
            self.reference.check(self.method, encoded.X, decisions, dataset.name, self._adapt_call(data))
        predictions = predictions_table(dataset.ids, encoded.positions, decisions)
        delivery.deliver(predictions)
        return delivery.original.joined(predictions) if delivery.original and out is None else predictions

    def predict_proba(self, data: Any, *, device: str | None = None) -> Array:
        """A row per item and a column per entry of ``labels_``. An item that cannot be read has a row of NaN."""
        dataset = self.read(data)
        encoded = self.encoder.encode(dataset, device)
        probabilities = np.full((len(dataset), len(self.labels_)), np.nan)
        with self._running_on(device):
            probabilities[encoded.positions] = recognising(self.method, self.encoder, encoded).predict_proba(encoded.X)
        return probabilities

    def as_module(self) -> "nn.Module":
        """A new torch module, from what the backbone takes to the K + 1 probabilities of ``labels_``."""
        from osda.model.exporting.module import AdaptedNetwork

        return AdaptedNetwork.of(self.method, self.encoder, self.statistics)

    def onnx_inputs(self, data: Any) -> Array:
        """``data`` as the file from ``osda.export`` takes it: resized and cropped uint8 pixels, or float32 features."""
        return exported_inputs(self.method, self.encoder, self.read(data))

    def save(self, path: str | PathLike[str], *, force: bool = False) -> None:
        """Write a ``model.osda`` file for ``osda.load``. Only osda's own, unchanged file is replaced, unless forced."""
        output = OutputFile(path, [".osda", ".zip", ""], force=force)
        output.check_file()
        with output.writing() as file:
            self.write_to(file)

    def write_to(self, file: BinaryIO) -> None:
        """Write what ``save`` does to an open file."""
        write_model(file, {part.name: getattr(self, part.name) for part in fields(self)}, registry)

    def _adapt_call(self, data: Any) -> str:
        if self._loaded_from and isinstance(data, str | PathLike):
            return shlex.join(["osda", "adapt", str(self._loaded_from), str(data), "--out", "DIR"])
        return "osda.adapt(model, data)"

    @contextmanager
    def _running_on(self, device: str | None) -> Iterator[None]:
        """A method that holds a network runs it on ``device``, for this block only."""
        before = {"device": self.method.device} if device and hasattr(self.method, "device") else {}
        self.method.set_params(**dict.fromkeys(before, device))
        try:
            yield
        finally:
            self.method.set_params(**before)


def load(path: str | PathLike[str], *, backbone: Any = None) -> Model:
    """Open a model file, or the one in a run folder. No code from the file runs.

    ``backbone`` is your own torch module or scikit-learn pipeline, if the model was made with one.
    """
    file = model_file(path)
    with supplying(backbone):
        model = Model(**read_model_file(file, registry))
    model._loaded_from = file.absolute()
    return model


def model_file(given: Any) -> Any:
    """The file behind a run folder or a loaded model. Any other input stands for itself."""
    if isinstance(given, str | PathLike):
        return Path(given, "model.osda") if Path(given).is_dir() else Path(given)
    return given._loaded_from if isinstance(given, Model) else given
