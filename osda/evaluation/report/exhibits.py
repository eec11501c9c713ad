"""The target items that the page shows: those of the review, and typical ones of each pile. No source item is shown."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from osda.core.arrays import Array
from osda.data.cells import to_text
from osda.data.dataset import Dataset
from osda.data.review import AUDIT, TEACH, has_own_id
from osda.evaluation.report.columns import MOST_SPARSE_COLUMNS, Table
from osda.evaluation.report.markers import Marker, find_markers
from osda.evaluation.report.pictures import Picture, affordable, thumbnails
from osda.evaluation.report.piles import Pile, typical_rows
from osda.evaluation.report.subject import Subject, pick
from osda.evaluation.report.words import MOST_WORDS, word_measures

MOST_GROUPS, MOST_CLASSES = 120, 1000

# For each form of item: the most to show of a group, and of a class.
_WANTED = {"pictures": (12, 6), "sentences": (6, 1), "rows": (6, 0), "ids": (8, 0)}
_MOST_ITEMS, _MOST_GIVEN = 1500, 40
_MOST_MARKERS, _SHEET_COLUMNS, _DETAIL_COLUMNS = 6, 4, 12


@dataclass(frozen=True)
class Item:
    """A ``row`` of the target. It can be labelled if no other has its id. ``detail`` holds more cells than a sheet."""

    row: int
    id: str
    can_be_labelled: bool
    picture: Picture | None = None
    text: str | None = None
    detail: list[Any] = field(default_factory=list)


@dataclass(frozen=True)
class Sheet:
    """Items side by side. For a table: a line of ``cells`` for each, and the ``usual`` values to compare with."""

    items: list[Item]
    columns: list[str] = field(default_factory=list)
    cells: list[list[Any]] = field(default_factory=list)
    usual: list[Any] = field(default_factory=list)


@dataclass(frozen=True)
class Doubt:
    """The answer for an item, and the likeliest other one."""

    label: str
    is_unknown: bool
    confidence: float
    otherwise: str


@dataclass(frozen=True)
class Exhibits:
    """A sheet and markers for each group, a sheet for each class, and a doubt for each item to teach with.

    ``given`` holds some of the items that the user has labelled already.
    """

    form: str
    items: list[Item]
    detail_columns: list[str]
    has_counts: bool
    groups: list[Sheet]
    markers: list[list[Marker]]
    classes: list[Sheet]
    teach: Sheet
    doubts: list[Doubt]
    audit: Sheet
    given: Sheet

    @classmethod
    def of(cls, subject: Subject, groups: list[Pile], classes: list[Pile]) -> "Exhibits":
        data, groups = subject.target.dataset, groups[:MOST_GROUPS]
        table = Table.of(data, subject.used_columns)
        form = _form_of(data, table)
        table = table if form == "rows" else None
        per_group, per_class = _WANTED[form]

        # The review comes first, then the groups, and the classes share what is left.
        teach, audit = subject.reviewed(TEACH), subject.reviewed(AUDIT)
        left = (affordable(data.items) if form == "pictures" else _MOST_ITEMS) - len(teach) - len(audit)
        given = pick(subject.given, min(_MOST_GIVEN, left // 6) if subject.carries_given else 0)
        # In a pile, an item of the audit would give away the answer that the reader is to check.
        avoided = np.concatenate([audit, subject.given])
        most = int(np.clip(0.7 * left // max(len(groups), 1), 1, per_group))
        of_groups = typical_rows(subject, groups, most, avoided)
        left = max(left - len(given) - sum(map(len, of_groups)), 0)
        of_classes = typical_rows(subject, classes[:MOST_CLASSES], min(per_class, left // len(classes)), avoided)

        # To label a row, the reader also needs the columns that tell the known classes.
        told = [*groups, *(classes[:_SHEET_COLUMNS] if table else [])]
        markers = _markers(data, form, table, told)
        telling = _telling_columns(table, told, markers) if table else []
        items = _items(subject, form, table, telling, np.concatenate([teach, audit, given, *of_groups, *of_classes]))

        def sheet(rows: Array, own: list[Marker] | None = None, others: Array = teach[:0]) -> Sheet:
            if table is None or not len(rows):
                return Sheet([items[row] for row in rows])
            columns = list(dict.fromkeys([*(marker.column for marker in own or []), *telling]))[:_SHEET_COLUMNS]
            cells, usual = table.cells(rows, columns), table.usual(others, columns)
            return Sheet([items[row] for row in rows], table.titles(columns), cells, usual)

        named = {pile.nearest: pile.rows for pile in classes}
        return cls(
            form,
            items=list(items.values()),
            detail_columns=table.titles(telling) if table else [],
            has_counts=table is not None and table.has_counts,
            groups=list(map(sheet, of_groups, markers, (named[pile.nearest] for pile in groups))),
            markers=markers[: len(groups)],
            classes=[sheet(rows) for rows in of_classes],
            teach=sheet(teach),
            doubts=_doubts(subject, teach),
            audit=sheet(audit),
            given=sheet(given),
        )


def _form_of(data: Dataset, table: Table | None) -> str:
    if data.kind == "images":
        return "pictures"
    if data.kind == "table" and data.options.text_column in data.items:
        return "sentences"
    return "rows" if table else "ids"


def _markers(data: Dataset, form: str, table: Table | None, groups: list[Pile]) -> list[list[Marker]]:
    find = partial(find_markers, groups=[pile.rows for pile in groups], n_rows=len(data), most=_MOST_MARKERS)
    if form == "sentences":
        return find(partial(word_measures, data.items[data.options.text_column]), MOST_WORDS)
    return find(table.measures, min(len(table.places), MOST_SPARSE_COLUMNS)) if table else [[] for _ in groups]


def _telling_columns(table: Table, piles: list[Pile], markers: list[list[Marker]]) -> list[int]:
    """Each pile's first marker, from the largest pile down, then each one's second, and so on."""
    markers = [markers[place] for place in np.argsort([-len(pile.rows) for pile in piles], kind="stable")]
    by_rank = (own[rank].column for rank in range(_MOST_MARKERS) for own in markers if rank < len(own))
    return list(dict.fromkeys([*by_rank, *table.places[:_DETAIL_COLUMNS]]))[:_DETAIL_COLUMNS]


def _items(subject: Subject, form: str, table: Table | None, columns: list[int], rows: Array) -> dict[int, Item]:
    data, rows = subject.target.dataset, pd.unique(rows)
    namesakes = subject.answers[subject.answers["id"].isin(data.ids[rows])]
    own_ids = set(namesakes["id"][has_own_id(namesakes)])
    pictures = thumbnails(data.items, rows) if form == "pictures" else {}
    texts = to_text(data.items[data.options.text_column].iloc[rows]) if form == "sentences" else [None] * len(rows)
    details = table.cells(rows, columns) if table else [[] for _ in rows]
    return {
        row: Item(row, str(name), name in own_ids, pictures.get(row), text, detail)
        for row, name, text, detail in zip(rows.tolist(), data.ids[rows], texts, details, strict=True)
    }


def _doubts(subject: Subject, rows: Array) -> list[Doubt]:
    if not len(rows):
        return []
    names, codes = subject.answer_names, subject.codes[rows]
    probabilities = subject.method.predict_proba(subject.target.X[rows])
    probabilities[np.arange(len(rows)), codes] = -1
    answers = zip(codes, subject.answers["confidence"].iloc[rows], probabilities.argmax(axis=1), strict=True)
    return [Doubt(names[code], code < 0, confidence, names[other]) for code, confidence, other in answers]
