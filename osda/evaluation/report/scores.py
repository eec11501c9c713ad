"""What the page shows of an evaluation."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from osda.core.arrays import Array
from osda.core.errors import InputError
from osda.evaluation.audit import Audit
from osda.evaluation.curves import AcceptanceCurve
from osda.evaluation.metrics import TITLES, Evaluation
from osda.evaluation.report.baseline import CUTS, Comparison
from osda.evaluation.report.pictures import Picture
from osda.evaluation.report.templating import fill

_MOST_TABLE_ROWS, _MOST_MISTAKES, _CURVE_POINTS, _MOST_PIXELS = 32, 8, 200, 1024
# Users' text is escaped, so these can occur nowhere else in the page.
_SCORES_START, _SCORES_END = b"<!--scores-->", b"<!--/scores-->"


def with_scores(page: bytes, summary: dict[str, Any], result: Evaluation, compared: Comparison | None) -> bytes:
    """The page with these scores in the place of any earlier ones."""
    before, start, rest = page.partition(_SCORES_START)
    _, end, after = rest.partition(_SCORES_END)
    if not end:
        raise InputError("it is no longer the page that osda wrote.")
    section = fill(
        "scores.html",
        summary=summary,
        titles=TITLES,
        result=result,
        is_audit=isinstance(result, Audit),
        compared=compared,
        cuts=CUTS,
        confusion=Confusion.of(result),
        curve_points=curve_points,
        operating_point=operating_point,
    )
    return b"".join([before, start, section, end, after])


@dataclass(frozen=True)
class Confusion:
    """A row per true class and a column per answer, with unknown last.

    A large matrix is drawn as a picture, in which neighbouring classes share a pixel if there are thousands.
    """

    names: list[str]
    counts: Array
    shares: Array
    picture: Picture | None
    mistakes: list[dict[str, Any]]

    @classmethod
    def of(cls, evaluation: Evaluation) -> "Confusion":
        names, cells = [*evaluation.known, "unknown"], evaluation.sparse_confusion.tocoo()
        wrong = np.flatnonzero(cells.row != cells.col)
        mistakes = [
            {"true": cells.row[i], "given": cells.col[i], "count": cells.data[i]}
            for i in wrong[np.argsort(-cells.data[wrong], kind="stable")[:_MOST_MISTAKES]]
        ]
        side = min(len(names), _MOST_PIXELS)
        counts = np.zeros((side, side), dtype=int)
        np.add.at(counts, (cells.row * side // len(names), cells.col * side // len(names)), cells.data)
        shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
        return cls(names, counts, shares, _heat_map(shares) if side > _MOST_TABLE_ROWS else None, mistakes)


def curve_points(curve: AcceptanceCurve) -> Array:
    """Points of the OSCR curve, evenly spread along it: unknowns accepted, and knowns named rightly."""
    travelled = curve.unknown + curve.correct
    kept = np.unique(np.searchsorted(travelled, np.linspace(0, travelled[-1], _CURVE_POINTS)))
    return np.column_stack([curve.unknown[kept], curve.correct[kept]])


def operating_point(evaluation: Evaluation) -> tuple[float, float]:
    """Where on the OSCR curve the run's threshold lies."""
    counts = evaluation.sparse_confusion
    right, actual = counts.diagonal(), counts.sum(axis=1)
    return (actual[-1] - right[-1]) / actual[-1], right[:-1].sum() / actual[:-1].sum()


def _heat_map(shares: Array) -> Picture:
    shades = Image.fromarray(np.rint(255 * np.sqrt(shares)).astype(np.uint8))
    return Picture.of(ImageOps.colorize(shades, "white", "#0b4f86"), lossless=True)
