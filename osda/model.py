"""A model: preprocessing, a backbone and a method, which predicts from raw inputs."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from osda.arrays import Array
from osda.contract.estimator import OpenSetEstimator
from osda.data.dataset import ReadOptions
from osda.data.domains import read_target
from osda.data.encoders import Encoded, Encoder
from osda.storage.model_file import read_model_file, write_model_file
from osda.storage.predictions import predictions_table


@dataclass
class Model:
    """What ``osda.adapt`` returns and ``osda.load`` opens.

    Attributes
    ----------
    method
        The fitted estimator.
    encoder
        Turns raw items into the method's rows.
    options
        The label, id and text columns of the tables that it was fitted on.
    """

    method: OpenSetEstimator
    encoder: Encoder
    options: ReadOptions

    @property
    def classes_(self) -> Array:
        return self.method.classes_

    def predict(self, data: Any, *, threshold: float | None = None, device: str | None = None) -> pd.DataFrame:
        """A row per item of ``data``, with the columns of ``predictions.csv``."""
        dataset = read_target(data, self.options)
        return self.predict_encoded(dataset.ids, self.encoder.encode(dataset, device), threshold)

    def predict_encoded(self, ids: Array, encoded: Encoded, threshold: float | None = None) -> pd.DataFrame:
        return predictions_table(ids, encoded.positions, self.method.decide(encoded.X, threshold))

    def save(self, path: str | PathLike[str]) -> None:
        write_model_file(Path(path), {"method": self.method, "encoder": self.encoder, "options": self.options})


def load(path: str | PathLike[str]) -> Model:
    """Open a model file, or the one in a run folder. No code from the file runs."""
    file = Path(path)
    return Model(**read_model_file(file / "model.osda" if file.is_dir() else file))
