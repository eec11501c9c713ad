"""A run as the parts of the report see it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from osda.core.arrays import Array, sample_rows
from osda.core.labels import match
from osda.data.dataset import labels_of

if TYPE_CHECKING:  # scoring a run needs none of these, nor the scikit-learn that they import
    from osda.backbones.encoders import Encoded
    from osda.contract.estimator import OpenSetEstimator
    from osda.model.model import Model

_MOST_GIVEN_CHARACTERS = 1_000_000


@dataclass(frozen=True)
class Subject:
    """``answers`` has the columns of ``predictions.csv``, and a row per row of ``target``.

    ``review`` holds the rows of ``review.csv``, indexed by their place in ``predictions.csv``. ``arguments`` are
    those that ``osda.adapt`` was called with.
    """

    model: "Model"
    source: "Encoded"
    target: "Encoded"
    answers: pd.DataFrame
    review: pd.DataFrame
    labelled_ids: Sequence[str]
    arguments: Mapping[str, Any]

    @property
    def method(self) -> "OpenSetEstimator":
        return self.model.method

    @property
    def used_columns(self) -> Any:
        """The names of the columns that the model reads, if it picks them by name."""
        return getattr(self.model.encoder, "columns", None)

    @cached_property
    def classes(self) -> list[str]:
        return [str(name) for name in self.method.classes_]

    @cached_property
    def answer_names(self) -> list[str]:
        """The classes and then unknown, as a labels file spells them. A code of -1 picks the last."""
        unknown = self.method.unknown_label_
        return [*self.classes, "unknown" if unknown == -1 and "unknown" not in self.classes else str(unknown)]

    @cached_property
    def source_codes(self) -> Array:
        """Each source row's place among the classes, or -1 if it is of no known class."""
        return match(labels_of(self.source.dataset), self.method.classes_)

    @cached_property
    def codes(self) -> Array:
        """The class given to each target row, or -1 for unknown."""
        codes = match(self.answers["label"].to_numpy(), self.method.labels_)
        return np.where(codes < len(self.classes), codes, -1)

    @cached_property
    def nearest(self) -> Array:
        return match(self.answers["nearest_class"].to_numpy(), self.method.classes_)

    @cached_property
    def groups(self) -> Array:
        """The group of each target row, or -1."""
        groups: Array = self.answers["group"].to_numpy(int, na_value=-1)
        return groups

    @cached_property
    def given(self) -> Array:
        """The target rows that the user labelled. Each has that label as its answer."""
        return np.flatnonzero(self.answers["id"].isin(self.labelled_ids))

    @cached_property
    def carries_given(self) -> bool:
        """Whether the user's labels are few enough for the page to hold them all."""
        lengths = np.array(list(map(len, self.answer_names)))[self.codes[self.given]]
        return bool(sum(map(len, map(str, self.labelled_ids))) + np.sum(lengths + 8) <= _MOST_GIVEN_CHARACTERS)

    def reviewed(self, reason: str) -> Array:
        """The target rows that are in the review for this reason, in its order."""
        rows: Array = self.answers.index.get_indexer(self.review.index[self.review["reason"] == reason])
        return rows

    @property
    def has_features(self) -> bool:
        return not self.method.raw_input

    def features(self, domain: "Encoded", rows: Array) -> Array:
        """Dense rows, as the method took them. Half floats and bytes widen only to float32, which is quicker."""
        space, X = self.method.space_, domain.X[rows]
        return space.dense(space.check(X.astype(np.result_type(X.dtype, np.float32), copy=False)))


def rows_by_code(codes: Array) -> dict[int, Array]:
    """The rows that hold each code other than -1."""
    found = pd.Series(codes).groupby(codes).indices
    return {int(code): rows for code, rows in found.items() if code >= 0}


def pick(rows: Array, most: int) -> Array:
    """All of ``rows``, or ``most`` random ones: the same ones each time."""
    picked: Array = rows[sample_rows(len(rows), most, np.random.default_rng(len(rows)))]
    return picked
