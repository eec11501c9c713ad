"""What plain logistic regression does without adaptation. The run folder keeps only its answers."""

import io
from collections.abc import Callable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from osda.contract import registry
from osda.core.arrays import Array, chunks
from osda.core.digests import text_digest
from osda.evaluation.metrics import Evaluation
from osda.evaluation.report.subject import Subject, pick, rows_by_code

# No one cut suits every task: 0.5 rejects nothing of two classes, and a shift can put every item under 0.9.
CUTS = (0.5, 0.7, 0.9, 0.99)

# These bounds keep the baseline to a second or two. Work is rows times columns times classes. With many classes, the
# fewest rows of each exceed it: up to a hundred times is allowed.
_MOST_WORK, _MOST_SOURCE_ROWS, _FEWEST_PER_CLASS = 2e8, 20_000, 10
_MOST_TARGET_CELLS, _MOST_TARGET_ROWS = 3e7, 50_000


class Comparison(NamedTuple):
    """The baseline's ``result`` when it rejects the items whose largest probability is under ``cut``."""

    result: Evaluation
    cut: float
    source_rows: Array


@dataclass(frozen=True)
class Baseline:
    """Answers for the target items ``id``, at ``position`` in ``predictions.csv``.

    ``nearest`` is a place among the run's classes, and ``unknown_score`` is 1 minus its probability. ``source_rows`` is
    how many it learned from, and how many there are.
    """

    position: Array
    id: Array
    nearest: Array
    unknown_score: Array
    source_rows: Array

    @classmethod
    def of(cls, subject: Subject) -> "Baseline | None":
        """``None`` if the run is such a classifier itself, has no features, or has only one class or too many."""
        from osda.core.linear import LinearHead
        from osda.core.scaling import Scaler

        by_class = rows_by_code(subject.source_codes)
        if registry.name_of(subject.method) == "softmax" or not subject.has_features or len(by_class) < 2:
            return None
        n_rows, width = sum(map(len, by_class.values())), subject.features(subject.source, np.arange(1)).shape[1]
        affordable = min(_MOST_WORK / ((width + 100) * len(by_class)), _MOST_SOURCE_ROWS)
        sizes = (max(round(affordable / n_rows * len(rows)), _FEWEST_PER_CLASS) for rows in by_class.values())
        learned = np.sort(np.concatenate(list(map(pick, by_class.values(), sizes))))
        if len(learned) * (width + 100) * len(by_class) > 100 * _MOST_WORK:
            return None

        X, codes = subject.features(subject.source, learned), subject.source_codes[learned]
        # It gets the user's labels too, or it could never name a class that they added.
        if len(given := pick(subject.given[subject.codes[subject.given] >= 0], len(learned))):
            X, codes = np.concatenate([X, subject.features(subject.target, given)]), np.r_[codes, subject.codes[given]]
        classes, y = np.unique(codes, return_inverse=True)
        standardised = Scaler.standard(X)
        head = LinearHead.fit(standardised(X), y, C=1.0)

        most = min(int(_MOST_TARGET_CELLS / (width + 10 * len(classes))), _MOST_TARGET_ROWS)
        asked, nearest, doubts = pick(np.arange(len(subject.answers)), most), [], []
        for chunk in chunks(len(asked), 2048):
            probabilities = head.probabilities(standardised(subject.features(subject.target, asked[chunk])))
            nearest.append(classes[probabilities.argmax(axis=1)])
            doubts.append(1 - probabilities.max(axis=1))
        return cls(
            position=subject.target.positions[asked],
            id=_short_ids(subject.target.dataset.ids[asked]),
            nearest=np.concatenate(nearest),
            unknown_score=np.concatenate(doubts),
            source_rows=np.array([len(learned), n_rows]),
        )

    @classmethod
    def read(cls, path: Path) -> "Baseline":
        with np.load(path, allow_pickle=False) as arrays:
            return cls(**{field.name: arrays[field.name] for field in fields(cls)})

    def to_bytes(self) -> bytes:
        content = io.BytesIO()
        np.savez_compressed(content, **vars(self))
        return content.getvalue()

    def compare(
        self, predictions: pd.DataFrame, summary: dict[str, Any], score: Callable[[pd.DataFrame], Evaluation]
    ) -> Comparison:
        """At the one of ``CUTS`` that scores best, so that the comparison errs against the run."""
        table = self.beside(predictions, summary["known_classes"])
        tried = []
        for cut in CUTS:
            labels = table["nearest_class"].where(table["unknown_score"] <= 1 - cut, summary["unknown_label"])
            tried.append(Comparison(score(table.assign(label=labels)), cut, self.source_rows))
        return max(tried, key=lambda one: (one.result.hos or 0, one.result.all))

    def beside(self, predictions: pd.DataFrame, classes: list[Any]) -> pd.DataFrame:
        """The baseline's scores for the rows of ``predictions`` that it has, even if those were sorted or filtered."""
        columns = {"unknown_score": self.unknown_score, "nearest_class": np.array(classes, dtype=object)[self.nearest]}
        ours = _short_ids(self.id)
        if np.array_equal(_short_ids(predictions["id"].reindex(self.position)), ours):
            return pd.DataFrame(columns, index=self.position)
        theirs = predictions[[]].assign(id=_short_ids(predictions["id"]))
        by_id = pd.DataFrame(columns, index=ours).groupby(level=0).first()
        return theirs.join(by_id, on="id", how="inner")


def _short_ids(ids: Any) -> Array:
    """With a digest in the place of a long id, since the array pads them all to the longest."""
    texts = map(str, ids)
    return np.array([text if len(text) <= 64 else text_digest(ascii(text)) for text in texts], dtype=str)
