"""Tables of numbers, categories and text, as rows of features."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from osda.backbones.encoding import Encoded, Encoder
from osda.backbones.text import TextBackbone
from osda.core.arrays import Array, class_means, sample_rows
from osda.core.disclosure import FEWEST_SHARING, individuals
from osda.core.errors import InputError, listing, note, warn
from osda.core.scaling import Scaler
from osda.data.cells import to_categories, to_numbers, to_text
from osda.data.columns import locate
from osda.data.dataset import Dataset
from osda.data.features import FeatureColumns, choose_features
from osda.data.limits import check_dense_size
from osda.data.matrices import as_table, lacking_columns

_MOST_CATEGORIES = 100
_SAMPLE = 20_000


@dataclass(frozen=True)
class TableEncoder(Encoder):
    """Numeric columns, then a 0/1 column per category, then the embedding of the text.

    Attributes
    ----------
    category_weight
        What a category's 1 becomes, so that its column counts as much as a typical numeric one.
    backbone
        ``None`` beside a ``text_column`` hands on the texts themselves, to a method that reads them.
    balance
        Factors for the other columns and for the embedding, when there are both.
    """

    kind: ClassVar[str] = "table"

    numeric: list[str]
    scaling: Scaler | None
    categories: dict[str, list[str]]
    category_weight: float = 1.0
    text_column: str | None = None
    backbone: TextBackbone | None = None
    balance: tuple[float, float] = (1.0, 1.0)

    @classmethod
    def fit(
        cls, source: Dataset, target: Dataset | None, backbone: Any, device: str | None, scale_on_target: bool
    ) -> "TableEncoder":
        columns = choose_features(source, target)
        if backbone is not None and not columns.text:
            raise InputError(f"--backbone is for images and text. If {source.name} holds text, pass --text-column.")
        columns, categories = _shared_by_enough(source, columns)
        scaling, weight = None, 1.0
        if columns.numeric:
            numbers = _numbers(_sample(source), columns.numeric)
            others = numbers[:0]
            if target is not None and scale_on_target:
                others = _numbers(_sample(_respelt(target, columns.numeric)), columns.numeric)
            scaling = Scaler.of_table(numbers, others)
            deviations = scaling(numbers).std(axis=0)
            weight = float(np.median(deviations[deviations > 0])) if deviations.any() else 1.0
            if scaling.knee is not None:
                note("The columns have mixed units, and are brought to one scale.")
        if categories:
            note(f"{source.name}: read as categories: {listing(categories)}.")
        encoder = cls(columns.numeric, scaling, categories, weight)
        if not columns.text:
            return encoder
        encoder = replace(encoder, text_column=columns.text, backbone=TextBackbone.choose(backbone))
        return encoder._balanced(source, device) if columns.numeric or categories else encoder

    @classmethod
    def of_text(cls, source: Dataset, backbone: TextBackbone | None) -> "TableEncoder":
        """For the text column alone."""
        if source.kind != "table" or not source.options.text_column:
            raise InputError(f"{source.name} has no column of text. If it is a table, name one with --text-column.")
        return cls([], None, {}, text_column=source.options.text_column, backbone=backbone)

    @property
    def columns(self) -> list[str]:
        return [*self.numeric, *self.categories, *([self.text_column] if self.text_column else [])]

    def describe(self) -> dict[str, Any]:
        return super().describe() | {
            "n_numeric_columns": len(self.numeric),
            "rescaled": bool(self.scaling and self.scaling.knee is not None),
            "categorical_columns": list(self.categories),
            "text_column": self.text_column,
            **(self.backbone.describe() if self.backbone else {}),
        }

    def encode(self, dataset: Dataset, device: str | None = None) -> Encoded:
        dataset = as_table(dataset, self.columns)
        if dataset.kind == "table":
            options = replace(dataset.options, text_column=self.text_column)
            dataset = replace(_respelt(dataset, self.columns), options=options)
        return super().encode(dataset, device)

    def _rows(self, dataset: Dataset, device: str | None) -> tuple[Any, dict[int, str]]:
        empty = np.ones(len(dataset), dtype=bool)
        blocks = []
        if self.numeric or self.categories:
            columns, empty = self._tabular(dataset)
            blocks.append(columns * self.balance[0] if self.text_column else columns)
        if self.text_column:
            texts = to_text(dataset.items[self.text_column])
            empty &= texts == ""
            blocks.append(
                self.backbone.embed(texts, device, dataset.name) * self.balance[1] if self.backbone else texts
            )
        X = blocks[0] if len(blocks) == 1 else np.hstack(blocks)
        return X, dict.fromkeys(np.flatnonzero(empty).tolist(), "every feature cell is empty")

    def _tabular(self, dataset: Dataset) -> tuple[Array, Array]:
        """The numbers and categories, and a mask of the rows that have neither."""
        start = len(self.numeric)
        width = start + sum(map(len, self.categories.values()))
        check_dense_size(dataset.name, len(dataset), width)
        X, empty = np.zeros((len(dataset), width)), np.ones(len(dataset), dtype=bool)
        if self.scaling:
            numbers = _numbers(dataset, self.numeric)
            gaps = np.isnan(numbers)
            empty &= gaps.all(axis=1)
            if gappy := [self.numeric[column] for column in np.flatnonzero(gaps[~empty].any(axis=0))]:
                warn(f"{dataset.name}: {gaps[~empty].sum():,} empty cell(s) get the median: {listing(gappy, 3)}.")
            X[:, :start] = self.scaling(numbers)
        for column, categories in self.categories.items():
            codes, keys = to_categories(dataset.items[column])
            places = pd.Index(categories).get_indexer(keys)[codes]
            X[places >= 0, start + places[places >= 0]] = self.category_weight
            _note_new_category(dataset, column, keys, codes[places < 0])
            empty &= np.array([not key for key in keys])[codes]
            start += len(categories)
        return X, empty

    def _balanced(self, source: Dataset, device: str | None) -> "TableEncoder":
        """Text and the other columns each count by how much of their variation the source's classes explain."""
        assert self.backbone is not None
        sample = _sample(source)
        codes = np.zeros(len(sample), dtype=int) if sample.labels is None else pd.factorize(sample.labels)[0]
        texts = to_text(sample.items[self.text_column])
        blocks = self._tabular(sample)[0], self.backbone.embed(texts, device, source.name)
        first, second = (_weight(block, codes) for block in blocks)
        return replace(self, balance=(first, second))


def _note_new_category(dataset: Dataset, column: str, keys: list[str], unmatched: Array) -> None:
    """One that is common in a later batch sets its rows apart, and can make a group of unknowns of them."""
    counts = np.bincount(unmatched[unmatched >= 0], minlength=len(keys)) * np.array(list(map(bool, keys)))
    if counts.max(initial=0) >= max(len(dataset) / 10, 10):
        note(
            f"{dataset.name}: {counts.max():,} rows have {listing([keys[counts.argmax()]])} under {column!r}, which is "
            "none of the source's categories. That alone can make them unknown."
        )


def _respelt(dataset: Dataset, columns: list[str]) -> Dataset:
    """With the source's spelling of each column's name."""
    found = dict(zip(columns, locate(columns, dataset.items), strict=True))
    if absent := [column for column, name in found.items() if name is None]:
        raise lacking_columns(dataset, absent)
    changes = {name: column for column, name in found.items() if name != column}
    return replace(dataset, items=dataset.items.rename(columns=changes)) if changes else dataset


def _sample(dataset: Dataset) -> Dataset:
    return dataset.take(sample_rows(len(dataset), _SAMPLE, np.random.default_rng(0)))


def _weight(X: Array, codes: Array) -> float:
    total = X.var(axis=0).sum()
    if not total > 0:
        return 0.0
    n_classes = codes.max() + 1
    between = class_means(X, codes, n_classes)[codes].var(axis=0).sum()
    explained = between / total - (n_classes - 1) / len(X)  # less what chance explains
    return float(np.sqrt(max(explained, 1e-4) / total))


def _shared_by_enough(source: Dataset, columns: FeatureColumns) -> tuple[FeatureColumns, dict[str, list[str]]]:
    """The columns and the categories that the model can hold without giving a row away."""
    table = source.items[[*columns.numeric, *columns.categorical, *([columns.text] if columns.text else [])]]
    rows = source.take(individuals(table))
    enough = min(FEWEST_SHARING, len(rows) / 2)
    categories = {name: found for name in columns.categorical if (found := _commonest(rows.items[name], enough))}
    filled = np.isfinite(_numbers(_sample(rows), columns.numeric)).sum(axis=0)
    numeric = [column for column, count in zip(columns.numeric, filled, strict=True) if count >= enough]
    if len(kept := {*numeric, *categories, columns.text} - {None}) < table.shape[1]:
        rare = listing(column for column in table if column not in kept)
        problem = f"{source.name}: under {FEWEST_SHARING} rows fill, or share a category of, {rare}"
        if not kept:
            raise InputError(f"{problem}, and it has no other feature. Add rows, or name any text with --text-column.")
        note(f"{problem}. The model would give those rows away, so they are not used as features.")
    return FeatureColumns(numeric, list(categories), columns.text), categories


def _commonest(column: pd.Series, enough: float) -> list[str]:
    codes, keys = to_categories(column)
    counts: Counter[str] = Counter()
    for key, count in zip(keys, np.bincount(codes[codes >= 0]), strict=False):
        counts[key] += count if key else 0
    return sorted(key for key, count in counts.most_common(_MOST_CATEGORIES) if count >= enough)


def _numbers(dataset: Dataset, columns: list[str]) -> Array:
    frame = dataset.items[columns]
    if all(isinstance(dtype, np.dtype) and dtype.kind in "fiub" for dtype in frame.dtypes):
        X: Array = frame.to_numpy(float)
        if not np.isinf(X).any():
            return X
    X = np.empty(frame.shape, order="F")
    for place, (column, cells) in enumerate(frame.items()):
        X[:, place], is_other = to_numbers(cells)
        if (bad := is_other | np.isinf(X[:, place])).any():
            row = int(bad.argmax())
            index = cells.index[row]
            name, number = index if isinstance(index, tuple) else (dataset.name, index)
            raise InputError(
                f"{name}: row {number}, column {column!r} holds {str(cells.iloc[row])!r}, which is not a finite "
                "number. Write a plain number such as 1234.5, or leave the cell empty."
            )
    return X
