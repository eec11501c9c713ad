"""What sets each group apart from the rest of the target, by the effect size Cohen's d."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from osda.core.arrays import Array
from osda.evaluation.report.subject import pick

_FEWEST_ROWS, _MOST_ROWS, _MOST_CELLS = 20, 2000, 4e6
_SMALL_EFFECT, _LARGE_EFFECT = 0.2, 0.8  # Cohen's own conventions


class Measures(NamedTuple):
    """Named numbers for some rows, with NaN for a gap. ``columns`` says which of a table's each comes from.

    A share is 1 where the row has a word or a category, and 0 elsewhere.
    """

    values: Array
    names: Array
    columns: Array
    are_shares: bool


@dataclass(frozen=True)
class Marker:
    """A measure's mean ``inside`` a group and ``outside`` it. ``effect`` is their gap in standard deviations."""

    name: str
    column: int
    is_share: bool
    inside: float
    outside: float
    effect: float


def find_markers(
    measure: Callable[[Array], Iterable[Measures]], width: int, groups: list[Array], n_rows: int, most: int
) -> list[list[Marker]]:
    """Up to ``most`` for each group of rows. ``measure`` gives about ``width`` numbers for a row, in blocks."""
    if not groups:
        return []
    affordable = int(np.clip(_MOST_CELLS / width, 2 * _FEWEST_ROWS, _MOST_ROWS))
    others = np.setdiff1d(np.arange(n_rows), np.concatenate(groups), assume_unique=True)
    samples = [pick(rows, max(affordable // (2 * len(groups)), _FEWEST_ROWS)) for rows in groups]
    samples.append(pick(others, affordable // 2))
    # A sampled row stands for as many as its part of the target has, so that the rest keeps its true make-up.
    stands_for = [len(rows) / max(len(sample), 1) for rows, sample in zip([*groups, others], samples, strict=True)]
    weights = np.repeat(np.diag(stands_for), list(map(len, samples)), axis=1)

    found: list[list[Marker]] = [[] for _ in groups]
    for block in measure(np.concatenate(samples)):
        contrasts = zip(*_contrast(block.values, weights), strict=True)
        for markers, sample, (inside, outside, effects) in zip(found, samples, contrasts, strict=False):
            if block.are_shares:  # what a group lacks describes the others, and what one item has describes no group
                effects = np.where((effects > 0) & (inside * len(sample) > 1.5), effects, 0)
            order = np.argsort(-effects, kind="stable")
            markers += [
                Marker(block.names[i], block.columns[i], block.are_shares, inside[i], outside[i], effects[i])
                for i in dict.fromkeys([*order[:most], *order[-most:]])
                if abs(effects[i]) >= _SMALL_EFFECT
            ]
    return [_most_telling(markers, most) for markers in found]


def _contrast(values: Array, weights: Array) -> tuple[Array, Array, Array]:
    """For each row of ``weights`` but the last: its means, those of all the others, and the effect sizes."""
    present = np.isfinite(values)
    centre = values[present.argmax(axis=0), np.arange(values.shape[1])]  # squares of large values would lose digits
    with np.errstate(all="ignore"):
        centred = np.where(present, values - centre, 0)
        moments = np.stack([weights @ present, weights @ centred, weights @ centred**2])
        means, variances = [], []
        for count, total, squares in (moments[:, :-1], moments.sum(axis=1, keepdims=True) - moments[:, :-1]):
            count = np.where(count > 0.5, count, np.nan)
            means.append(total / count)
            variances.append(np.maximum(squares / count - means[-1] ** 2, 0))
        gap = means[0] - means[1]
        effects = gap / np.maximum(np.sqrt((variances[0] + variances[1]) / 2), np.abs(gap) / 99)
        noise = 1e-9 * np.abs(centred).max(axis=0)
        inside, outside = (np.where(np.abs(mean + centre) > noise, mean + centre, 0) for mean in means)
    return inside, outside, np.nan_to_num(effects)


def _most_telling(markers: list[Marker], most: int) -> list[Marker]:
    """What a group has in clear excess leads, since that helps to name it."""
    ranked = sorted(markers, key=lambda marker: -abs(marker.effect))
    excess = [marker for marker in ranked if marker.effect >= _LARGE_EFFECT][: most - most // 3]
    return list(dict.fromkeys([*excess, *ranked]))[:most]
