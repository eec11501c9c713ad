"""The target sorted into piles: one for each known class, and one for each group of unknowns."""

from dataclasses import dataclass

import numpy as np

from osda.contract.suggestions import comparable
from osda.core.arrays import Array
from osda.evaluation.report.subject import Subject, pick, rows_by_code

_MOST_CANDIDATES, _CANDIDATES_PER_PILE = 1500, 100
_TYPICAL_SHARE = 0.7


@dataclass(frozen=True)
class Pile:
    """``rows`` of the target. ``nearest`` is the class that most of them are nearest to, and that share of them is."""

    name: str
    rows: Array
    nearest: int
    nearest_share: float = 1.0


def class_piles(subject: Subject) -> list[Pile]:
    """Every known class, the largest first."""
    found = rows_by_code(subject.codes)
    piles = [Pile(name, found.get(code, np.arange(0)), code) for code, name in enumerate(subject.classes)]
    return _largest_first(piles)


def unknown_piles(subject: Subject) -> list[Pile]:
    """The method's groups, the largest first. Unknowns that it put in no group go by their nearest known class."""
    piles = []
    for group, rows in rows_by_code(subject.groups).items():
        votes = np.bincount(subject.nearest[rows])
        piles.append(Pile(f"Group {group}", rows, int(votes.argmax()), votes.max() / len(rows)))
    loose = np.where((subject.codes < 0) & (subject.groups < 0), subject.nearest, -1)
    piles += [Pile(f"Nearest to {subject.classes[code]}", rows, code) for code, rows in rows_by_code(loose).items()]
    return _largest_first(piles)


def typical_rows(subject: Subject, piles: list[Pile], most: int, avoided: Array) -> list[Array]:
    """Up to ``most`` rows of each pile, from its centre outwards. The ``avoided`` serve only if it has no others.

    They are spread over the inner part of the pile: the very nearest would be near copies, and hide a mixed group.
    """
    each = int(np.clip(_MOST_CANDIDATES // max(len(piles), 1), 2 * most, _CANDIDATES_PER_PILE))
    is_free = np.ones(len(subject.answers), dtype=bool)
    is_free[avoided] = False
    candidates = [pick(free if len(free := pile.rows[is_free[pile.rows]]) else pile.rows, each) for pile in piles]
    if not most or not sum(map(len, candidates)):
        return [rows[:0] for rows in candidates]
    if subject.has_features:
        X = comparable(subject.features(subject.target, np.concatenate(candidates)))
        parts = np.split(X, np.cumsum([len(rows) for rows in candidates])[:-1])
        oddness = [np.linalg.norm(part - part.sum(axis=0) / max(len(part), 1), axis=1) for part in parts]
    else:
        oddness = [-subject.answers["confidence"].to_numpy()[rows] for rows in candidates]
    chosen = []
    for rows, odd in zip(candidates, oddness, strict=True):
        count = min(most, len(rows))
        ranks = np.linspace(0, max(_TYPICAL_SHARE * len(rows), count) - 1, count).round().astype(int)
        chosen.append(rows[np.argsort(odd, kind="stable")[ranks]])
    return chosen


def _largest_first(piles: list[Pile]) -> list[Pile]:
    return sorted(piles, key=lambda pile: -len(pile.rows))
