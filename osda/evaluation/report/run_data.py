"""What the page's scripts know of the run."""

import json
from dataclasses import asdict
from typing import Any

import numpy as np

from osda.core.digests import text_digest
from osda.core.typed_names import TypedNames
from osda.evaluation.report.commands import Commands
from osda.evaluation.report.exhibits import Exhibits, Item, Sheet
from osda.evaluation.report.piles import Pile
from osda.evaluation.report.slider import Slider
from osda.evaluation.report.subject import Subject
from osda.evaluation.report.wording import share, short

# The scripts put the saved file's name and the chosen threshold in the place of these.
_FILE, _THRESHOLD = "THE_SAVED_FILE", "THE_CHOSEN_THRESHOLD"


def run_data(
    subject: Subject, exhibits: Exhibits, groups: list[Pile], slider: Slider, commands: Commands
) -> dict[str, Any]:
    """Items go by their row of the target. ``key`` tells this run's stored work from that of any other."""
    names, confidence = subject.answer_names, subject.answers["confidence"].to_numpy()

    def described(item: Item) -> dict[str, Any]:
        detail = {"text": short(item.text, 1000), "cells": [short(cell, 60) for cell in item.detail]}
        answer = {"predicted": names[subject.codes[item.row]], "confidence": share(confidence[item.row])}
        return {"id": item.id} | answer | {key: value for key, value in detail.items() if value}

    items = {item.row: described(item) for item in exhibits.items if item.can_be_labelled}
    place_of_group = {subject.groups[pile.rows[0]]: place for place, pile in enumerate(groups)} | {-1: None}
    for item, doubt in zip(exhibits.teach.items, exhibits.doubts, strict=True):
        items[item.row] |= {"otherwise": doubt.otherwise, "group": place_of_group.get(subject.groups[item.row])}

    def rows(sheet: Sheet) -> list[int]:
        return [item.row for item in sheet.items if item.can_be_labelled]

    carried, kept = (subject.given, []) if subject.carries_given else (subject.given[:0], commands.given_files)
    added = [names[code] for code in np.setdiff1d(np.arange(len(subject.classes)), subject.source_codes)]
    data = {
        "classes": subject.classes,
        "unknown": names[-1],
        "added": added,
        "meant": [str(name) for pair in _alike(added, subject).items() for name in pair],
        "size": len(subject.answers),
        "columns": [short(title, 60) for title in exhibits.detail_columns],
        "items": items,
        "teach": rows(exhibits.teach),
        "audit": rows(exhibits.audit),
        "groups": [
            {"title": pile.name, "rows": rows(sheet)} for pile, sheet in zip(groups, exhibits.groups, strict=False)
        ],
        "given": [[str(subject.target.dataset.ids[row]), names[subject.codes[row]]] for row in carried],
        "slider": asdict(slider),
        "commands": {
            "blanks": {"file": _FILE, "threshold": _THRESHOLD},
            "adapt": commands.adapt([*kept, _FILE]),
            "adaptAtThreshold": commands.adapt([*kept, _FILE], _THRESHOLD),
            "adaptUnlabelled": commands.adapt(kept, _THRESHOLD),
            "evaluate": commands.evaluate(_FILE),
            "predict": commands.predict(_THRESHOLD),
        },
    }
    return data | {"key": text_digest(json.dumps(data))[:16]}


def _alike(added: list[str], subject: Subject) -> dict[Any, Any]:
    """The classes that earlier labels added although they are nearly another, each with that other."""
    return TypedNames.of(np.array(added, dtype=object), sorted(set(subject.classes) - set(added))).slips()
