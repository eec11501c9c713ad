"""Judging answers with no labels, by how well they agree with a reference. The last code or column is unknown."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from osda.core.arrays import Array

_ALIKE_FROM = 0.98
# A known class counts in full from this share of the mean class's size, and unknown from this share of the rows.
_FULL_CLASS, _FULL_UNKNOWN = 0.5, 0.15


class Answers(NamedTuple):
    """One candidate's label codes, shape (n,), and probabilities, shape (n, K + 1)."""

    codes: Array
    probabilities: Array


def agreement(codes: Array, reference: Array) -> float:
    """The HOS of ``codes`` if the ``reference`` probabilities were the truth.

    A label that the reference hardly uses counts for less, since its recall rests on a few doubtful rows.
    """
    sizes = reference.sum(axis=0, dtype=float)
    recall = np.bincount(codes, reference[np.arange(len(codes)), codes], len(sizes)) / np.maximum(sizes, 1e-12)
    if not sizes[:-1].any():
        return float(recall[-1])
    os_star = np.average(recall[:-1], weights=np.minimum(sizes[:-1], _FULL_CLASS * sizes[:-1].mean()))
    weight = min(sizes[-1] / len(codes) / _FULL_UNKNOWN, 1)
    return float((1 + weight) / (1 / max(os_star, 1e-12) + weight / max(recall[-1], 1e-12)))


def first_alike(candidates: Sequence[Answers]) -> list[int]:
    """For each candidate, the first whose labels are nearly all the same as its own, which may be itself."""
    firsts: list[int] = []
    for number, answers in enumerate(candidates):
        alike = (
            first for first in sorted(set(firsts)) if np.mean(candidates[first].codes == answers.codes) >= _ALIKE_FROM
        )
        firsts.append(next(alike, number))
    return firsts


def consensus(candidates: Sequence[Answers]) -> Array:
    """EnsV's reference (Hu et al., NeurIPS 2024): the likeliest label by the mean probabilities, one-hot.

    Candidates that are alike count once, so that copies cannot outvote the rest.
    """
    total = np.sum([candidates[first].probabilities for first in set(first_alike(candidates))], axis=0)
    one_hot: Array = (total.argmax(axis=1)[:, None] == np.arange(total.shape[1])).astype(np.float32)
    return one_hot
