"""review.csv: the items that a run asks its user to label, some to teach the model and some to audit it."""

import codecs
import io
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from osda.core.arrays import Array
from osda.core.errors import note
from osda.core.labels import is_missing, label_key
from osda.data.cells import to_text
from osda.data.columns import locate
from osda.data.dataset import Dataset, ReadOptions, labels_of
from osda.data.writing.delimited import unescaped, write_delimited

if TYPE_CHECKING:
    from osda.contract.estimator import OpenSetEstimator

TEACH, AUDIT = "teach", "audit"
N_TEACH, N_AUDIT = 20, 60


def draw_review(method: "OpenSetEstimator", X: Any, answers: pd.DataFrame, labelled_ids: list[str]) -> pd.DataFrame:
    """``id,label,predicted,reason`` for some rows of ``answers``, whose index it keeps. ``X`` holds their features."""
    is_open = ~answers["id"].isin(labelled_ids).to_numpy()
    if not (is_named := has_own_id(answers)).all():
        note(f"The review leaves out {(~is_named).sum():,} items whose id is blank or shared. Give each its own id.")
    is_open &= is_named
    # Each round of labels gets a fresh sample.
    seed = None if method.random_state is None else [method.random_state, len(labelled_ids), N_AUDIT]
    audit = draw_audit(np.flatnonzero(is_open), np.random.default_rng(seed))
    # The audit is drawn first: without the suggested rows, which are the hard ones, it would flatter the model.
    is_open[audit] = False
    teach = np.zeros(0, int)
    if n_left := int(is_open.sum()):
        suggested = method.suggest(X, round(N_TEACH * (n_left + len(audit)) / n_left))
        teach = suggested[is_open[suggested]][:N_TEACH]
    rows = answers.iloc[np.concatenate([teach, audit])]
    reasons = [TEACH] * len(teach) + [AUDIT] * len(audit)
    return pd.DataFrame({"id": rows["id"], "label": "", "predicted": rows["label"], "reason": reasons})


def draw_audit(rows: Array, rng: np.random.Generator) -> Array:
    """In random order, so that the first few are a random sample too. A small target keeps some rows to teach with."""
    return rng.choice(rows, min(N_AUDIT, len(rows) * N_AUDIT // (N_AUDIT + N_TEACH)), replace=False)


def has_own_id(answers: pd.DataFrame) -> Array:
    """The items that a labels file can name one by one."""
    named: Array = (~answers["id"].duplicated(keep=False) & (answers["id"] != "")).to_numpy()
    return named


def review_bytes(review: pd.DataFrame) -> bytes:
    file = io.BytesIO()
    write_delimited(review, file)
    content = file.getvalue()
    # Without the mark, Excel would garble any other text than ASCII, and then save it so.
    return content if content.isascii() else codecs.BOM_UTF8 + content


def as_review(truth: Dataset, read_again: Callable[[ReadOptions], Dataset]) -> Dataset | None:
    """``truth`` with its ids and labels as they were before escaping, if it is a review."""
    chosen = [name for name in (truth.options.id_column, truth.options.label_column, truth.options.text_column) if name]
    if truth.kind != "table" or not all(locate(["id", "label", "reason"], [*chosen, *truth.items])):
        return None
    if not all(locate(["id", "label"], chosen)):  # the source's own column may be named reason or predicted
        truth = read_again(ReadOptions("label", "id"))
    if review_reasons(truth) is None:
        return None
    labels = labels_of(truth).astype(object)
    is_text = np.array([isinstance(label, str) for label in labels]) & ~is_missing(labels)
    ids, labels[is_text] = (
        unescaped(pd.Series(texts, dtype=object)).to_numpy() for texts in (truth.ids, labels[is_text])
    )
    return replace(truth, ids=ids, labels=labels)


def shown_answers(truth: Dataset) -> Array | None:
    """The answers of the run that wrote a review, or ``None`` if ``truth`` is no review or has lost that column."""
    column = review_reasons(truth) is not None and locate(["predicted"], truth.items)[0]
    return to_text(truth.items[column]) if column else None


def review_reasons(truth: Dataset) -> Array | None:
    """Why each row is in a review, in lower case, or ``None`` if ``truth`` is no review."""
    if truth.kind != "table" or not (column := locate(["reason"], truth.items)[0]):
        return None
    reasons = np.array([label_key(reason) for reason in to_text(truth.items[column])], dtype=object)
    return reasons if pd.Series(reasons).isin([TEACH, AUDIT]).any() else None
