"""Target labels for training tasks, chosen in the ways that people choose them."""

import numpy as np

from osda.contract.suggestions import most_telling
from osda.core.arrays import Array
from osda_adapters.graph_anchors.label_evidence import FirstOpinion

from .chance import Chance

_WAYS = {
    "as review.csv asks": 0.42,
    "suggested": 0.14,
    "random": 0.13,
    "with the audit": 0.07,
    "least sure": 0.04,
    "mistakes": 0.05,
    "each class": 0.05,
    "one class": 0.06,
    "many": 0.04,
}


def labellings(first: FirstOpinion, truth: Array, count: int, chance: Chance) -> list[Array]:
    """Up to ``count`` arrays of codes as in ``TrainingData.y_target``. ``truth`` has -1 for unknown."""
    rng, n_classes, answers = chance.rng, first.probabilities.shape[1] - 1, first.answers
    suggested = most_telling(first.embedded, first.probabilities, np.zeros(len(truth), bool), 40)
    is_wrong = np.where(answers.unknown > answers.cut, -1, answers.classes.argmax(axis=1)) != truth
    found = []
    for way in rng.choice(list(_WAYS), count, replace=False, p=list(_WAYS.values())):
        order, size = rng.permutation(len(truth)), chance.count(2, 60)
        one_of_each = order[np.unique(truth[order], return_index=True)[1]]
        rows = {
            "as review.csv asks": suggested[:20],
            "suggested": suggested[:size],
            "random": order[:size],
            "with the audit": np.concatenate([suggested[:20], order[:60]]),
            "least sure": np.argsort(first.probabilities.max(axis=1))[:size],
            "mistakes": order[is_wrong[order]][: size // 2],
            "each class": one_of_each if chance.happens(0.3) else one_of_each[truth[one_of_each] >= 0],
            "one class": order[truth[order] == truth[order[0]]][: chance.count(1, 12)],
            "many": order[: chance.count(60, 400)],
        }[way][: 2 * len(truth) // 3]
        given = np.full(len(truth), -1)
        given[rows] = np.where(truth < 0, n_classes, truth)[rows]
        if chance.happens(0.1):  # people slip too
            given[rows[rng.random(len(rows)) < 0.07]] = rng.integers(n_classes + 1)
        found += [given] if len(rows) else []
    return found
