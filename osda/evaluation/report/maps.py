"""Maps of a sample of the source and the target, before and after adaptation."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np

from osda.contract.suggestions import comparable
from osda.core.arrays import Array
from osda.core.threads import one_thread
from osda.evaluation.report.layout import lay_out
from osda.evaluation.report.piles import Pile
from osda.evaluation.report.subject import Subject, pick, rows_by_code

_FEWEST_POINTS, _MOST_POINTS, _POINTS_PER_CLASS = 600, 1500, 25
_RAW_POINTS = 180  # each has to pass through the method's network
_MOST_NAMES, _NAME_LENGTH = 24, 16
# The room that a name takes on a phone, as shares of the map's side.
_LETTER_WIDTH, _LINE_HEIGHT = 0.02, 0.047


@dataclass(frozen=True)
class Cloud:
    """The points of one class or group. ``kind`` is ``"source"``, ``"known"`` or ``"unknown"``."""

    kind: str
    name: str
    points: Array


@dataclass(frozen=True)
class Map:
    """``space`` is ``"input"``, ``"adapted"`` or ``"probabilities"``. A name has a kind, text and a place."""

    space: str
    clouds: list[Cloud]
    names: list[dict[str, Any]]


def draw_maps(subject: Subject, groups: list[Pile]) -> list[Map]:
    """The features that the method was given, if any, and what it made of them, if it adapts or has its own."""
    wanted = int(np.clip(_POINTS_PER_CLASS * len(subject.classes), _FEWEST_POINTS, _MOST_POINTS))
    n_points = wanted if subject.has_features else _RAW_POINTS
    source = pick(np.flatnonzero(subject.source_codes >= 0), n_points // 3)
    target = pick(np.arange(len(subject.answers)), n_points - len(source))
    sides = [(subject.source, source), (subject.target, target)]

    spaces = {}
    if subject.has_features:
        spaces["input"] = comparable(np.concatenate([subject.features(*side) for side in sides]))
    if adapted := getattr(subject.method, "adapted_features", None):
        spaces["adapted"] = np.concatenate([adapted(domain.X[rows]) for domain, rows in sides])
    elif subject.method.needs_target or not spaces:
        probabilities = np.concatenate([subject.method.predict_proba(domain.X[rows]) for domain, rows in sides])
        spaces["probabilities"] = np.sqrt(probabilities)

    named = subject.classes
    members = [
        *(("source", named[code], rows) for code, rows in rows_by_code(subject.source_codes[source]).items()),
        *(("known", named[code], len(source) + rows) for code, rows in rows_by_code(subject.codes[target]).items()),
        *(("unknown", group.name, len(source) + np.flatnonzero(np.isin(target, group.rows))) for group in groups),
    ]
    with one_thread(), ThreadPoolExecutor() as pool:
        layouts = list(pool.map(_places, spaces.values()))
    maps = []
    for space, places in zip(spaces, layouts, strict=True):
        clouds = [Cloud(kind, name, places[rows]) for kind, name, rows in members if len(rows)]
        maps.append(Map(space, clouds, _place_names(clouds, name_groups=bool(np.any(subject.groups >= 0)))))
    return maps


def _places(X: Array) -> Array:
    return 0.04 + 0.92 * lay_out((X / max(np.abs(X).max(), 1e-30)).astype(np.float32))


def _place_names(clouds: list[Cloud], name_groups: bool) -> list[dict[str, Any]]:
    """The source's classes, then the groups, each above or below its most central point if there is room."""
    names: list[dict[str, Any]] = []
    for cloud in clouds:
        if cloud.kind == "known" or (cloud.kind == "unknown" and not name_groups):
            continue
        text = cloud.name if len(cloud.name) <= _NAME_LENGTH else f"{cloud.name[: _NAME_LENGTH - 1]}…"
        reach = _LETTER_WIDTH * (len(text) + 1) / 2
        x, y = cloud.points[np.abs(cloud.points[:, None] - cloud.points).sum(axis=(1, 2)).argmin()]
        x = np.clip(x, reach, 1 - reach)
        taken = [name["y"] for name in names if abs(x - name["x"]) < reach + name["reach"]]
        for height in (y - 0.04, y + 0.04):
            if 0.02 < height < 0.98 and all(abs(height - other) > _LINE_HEIGHT for other in taken):
                names.append({"kind": cloud.kind, "text": text, "x": x, "y": height, "reach": reach})
                break
    return names[:_MOST_NAMES]
