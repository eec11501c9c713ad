"""The one evaluator."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, fields
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from osda.core.arrays import Array
from osda.core.errors import InputError
from osda.core.labels import as_labels, is_missing, label_key, marked_unlabelled, match
from osda.evaluation.curves import AcceptanceCurve
from osda.evaluation.openness import Openness

TITLES = {
    "hos": "HOS",
    "os": "OS",
    "os_star": "OS*",
    "unk": "UNK",
    "unk_per_class": "UNK by class",
    "all": "ALL",
    "macro_f1": "Macro F1",
    "macro_f1_known": "Macro F1 of knowns",
    "auroc": "AUROC",
    "oscr": "OSCR",
    "fpr95": "FPR95",
}

_MOST_CLASSES_IN_FULL = 5000


@dataclass(frozen=True)
class Evaluation:
    """Open-set metrics as fractions. One that the data leaves undefined is ``None``, and ``undefined`` says why.

    ``docs/reference/metrics.md`` defines each. ``confusion`` has a row per true and a column per predicted class:
    ``known``, then unknown. Past 5,000 classes it is ``None``; ``sparse_confusion`` always holds the same counts.
    ``per_class_recall`` covers every true class; for an unknown one it is the share rejected.
    """

    hos: float | None
    os: float | None
    os_star: float | None
    unk: float | None
    unk_per_class: float | None
    all: float
    macro_f1: float
    macro_f1_known: float | None
    auroc: float | None
    oscr: float | None
    fpr95: float | None
    openness: Openness
    n_items: int
    known: list[str]
    per_class_recall: dict[str, float]
    confusion: list[list[int]] | None
    undefined: dict[str, str]
    sparse_confusion: sparse.csr_array = field(repr=False, compare=False)
    curve: AcceptanceCurve | None = field(default=None, repr=False, compare=False)

    def to_dict(self) -> dict[str, Any]:
        """Everything but the curve and the sparse matrix, ready for JSON."""
        plain = {each.name: getattr(self, each.name) for each in fields(self) if each.compare}
        return plain | {"openness": asdict(self.openness)}


def evaluate(
    y_true: Any,
    y_pred: Any,
    known: Iterable[object],
    *,
    unknown_score: Any = None,
    nearest_class: Any = None,
    ignore: Iterable[object] = (),
    y_target: Any = None,
) -> Evaluation:
    """Score predictions against the truth. Classes match by name, and any label outside ``known`` means unknown.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n,)
        Rows that lack either label are left out.
    known : iterable
        The classes that the method could name, such as ``method.classes_``.
    unknown_score, nearest_class : array-like of shape (n,), optional
        The score gives AUROC and FPR95. With the best known class of each row too, it gives OSCR.
    ignore : iterable
        True classes to leave out.
    y_target : array-like of shape (n,), optional
        The target labels that were given to ``fit``. Their rows are left out.
    """
    classes = list(dict.fromkeys(np.atleast_1d(as_labels(known if isinstance(known, str) else list(known))).tolist()))
    if not classes:
        raise InputError("known must name at least one class.")
    n_known = len(classes)
    truth = as_labels(y_true).ravel()
    given = {"y_pred": y_pred, "unknown_score": unknown_score, "nearest_class": nearest_class, "y_target": y_target}
    columns = {name: _column(values, name, len(truth)) for name, values in given.items() if values is not None}
    scored = ~is_missing(truth) & ~is_missing(columns["y_pred"]) & (match(truth, ignore) < 0)
    if y_target is not None:
        unlabelled = marked_unlabelled(y_target)
        scored &= match(columns["y_target"], classes) < 0 if unlabelled is None else unlabelled
    if not scored.any():
        raise InputError("No item has both a true label and a prediction, so there is nothing to score.")
    truth, columns = truth[scored], {name: values[scored] for name, values in columns.items()}

    true, predicted = (match(labels, classes) % (n_known + 1) for labels in (truth, columns["y_pred"]))
    confusion = sparse.csr_array((np.ones(len(true), dtype=int), (true, predicted)), shape=(n_known + 1, n_known + 1))
    is_unknown = true == n_known
    recall_of_new = _recall_by_name(truth[is_unknown], predicted[is_unknown] == n_known)
    counts = zip(classes, confusion.diagonal(), confusion.sum(axis=1), strict=False)
    recall = {str(name): float(right / actual) for name, right, actual in counts if actual}

    values = _from_confusion(confusion) | {"unk_per_class": _mean(list(recall_of_new.values()))}
    curve = None
    if unknown_score is not None and 0 < is_unknown.sum() < len(true):
        nearest = match(columns.get("nearest_class", columns["y_pred"]), classes)
        curve = AcceptanceCurve.of(columns["unknown_score"].astype(float), is_unknown, nearest == true)
        values |= {"auroc": curve.auroc, "fpr95": curve.fpr95, "oscr": None if nearest_class is None else curve.oscr}
    metrics: dict[str, Any] = {name: values.get(name) for name in TITLES}
    return Evaluation(
        **metrics,
        openness=Openness.of(n_known, len(recall), len(recall_of_new), float(is_unknown.mean())),
        n_items=len(true),
        known=[str(name) for name in classes],
        per_class_recall=recall | recall_of_new,
        confusion=confusion.toarray().tolist() if n_known <= _MOST_CLASSES_IN_FULL else None,
        sparse_confusion=confusion,
        undefined={name: _reason(is_unknown, unknown_score) for name, value in metrics.items() if value is None},
        curve=curve,
    )


def _column(values: Any, name: str, n_rows: int) -> Array:
    column = as_labels(values).ravel()
    if len(column) != n_rows:
        raise InputError(f"{name} has {len(column):,} entries, but y_true has {n_rows:,}.")
    return column


def _from_confusion(confusion: sparse.csr_array) -> dict[str, float | None]:
    right, actual, claimed = confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)
    present = np.flatnonzero(actual)
    known = present[present < len(actual) - 1]
    recall, precision = right / np.maximum(actual, 1), right / np.maximum(claimed, 1)
    os_star, unk = _mean(recall[known]), float(recall[-1]) if actual[-1] else None
    return {
        "hos": _harmonic_mean(os_star, unk),
        "os": None if os_star is None or unk is None else _mean(recall[present]),
        "os_star": os_star,
        "unk": unk,
        "all": float(right.sum() / actual.sum()),
        "macro_f1": _mean(2 * right[present] / (actual + claimed)[present]),
        "macro_f1_known": _harmonic_mean(_mean(precision[known]), os_star),
    }


def _recall_by_name(labels: Array, is_right: Array) -> dict[str, float]:
    codes, spellings = pd.factorize(labels)
    first: dict[str, str] = {}
    names = np.array([first.setdefault(label_key(label), str(label)) for label in spellings], dtype=object)
    return {name: float(share) for name, share in pd.Series(is_right).groupby(names[codes]).mean().items()}


def _mean(values: Any) -> float | None:
    return float(np.mean(values)) if len(values) else None


def _harmonic_mean(a: float | None, b: float | None) -> float | None:
    if a is None or b is None:
        return None
    return 2 * a * b / (a + b) if a + b else 0.0


def _reason(is_unknown: Array, unknown_score: Any) -> str:
    if not is_unknown.any():
        return "the truth holds no unknown items"
    if is_unknown.all():
        return "the truth holds no known items"
    return "no unknown_score was given" if unknown_score is None else "no nearest_class was given"
