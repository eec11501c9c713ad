"""A truth without ids lists the items in the target's order. The predictions may have been sorted since."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from osda.core.arrays import Array
from osda.core.labels import is_missing, match
from osda.data.columns import in_order
from osda.data.dataset import row_numbers
from osda.data.ids import id_keys

_FEWEST_TO_JUDGE, _DEVIATIONS = 20, 3


def truth_rows(predictions: pd.DataFrame, labels: Array, known: Sequence[Any]) -> Array | None:
    """The row of ``labels`` for each prediction, or ``None`` if their order cannot be trusted.

    Ids that number the rows say where each belongs. Others do not, so the file must show no sign of being reordered.
    """
    ids, rows = id_keys(predictions["id"].to_numpy(object)), np.arange(len(labels))
    numbered = pd.Index(row_numbers(len(labels))).get_indexer(ids)
    if np.array_equal(numbered, rows):
        return rows
    if np.array_equal(np.sort(numbered), rows):
        rows = numbered
    elif len(rows) >= _FEWEST_TO_JUDGE and _is_sorted_by_an_answer(predictions) and in_order(ids) != ids.tolist():
        return None
    predicted = predictions["label"].to_numpy(object)
    return None if agree_by_chance_alone(labels[rows], predicted, known) else rows


def _is_sorted_by_an_answer(predictions: pd.DataFrame) -> bool:
    scores = [predictions[name].dropna() for name in ("confidence", "unknown_score") if name in predictions]
    names = [predictions[name].dropna() for name in ("label", "nearest_class") if name in predictions]
    is_ranked = (
        each.nunique() > 1 and (each.is_monotonic_increasing or each.is_monotonic_decreasing) for each in scores
    )
    is_grouped = (1 < each.nunique() == each.ne(each.shift()).sum() < len(each) / 2 for each in names)
    return any(is_ranked) or any(is_grouped)


def agree_by_chance_alone(truth: Array, predicted: Array, known: Sequence[Any]) -> bool:
    """As after a shuffle. False where there is too little to tell, or where the order makes no difference."""
    both = ~is_missing(truth) & ~is_missing(predicted)
    codes = [match(labels[both], known) + 1 for labels in (truth, predicted)]
    if both.sum() < _FEWEST_TO_JUDGE or any(np.ptp(each) == 0 for each in codes):
        return False
    true, claimed = (np.bincount(each, minlength=len(known) + 1) / len(each) for each in codes)
    chance = true @ claimed
    # The variance of the agreement over all shuffles, as for Cohen's kappa.
    variance = (chance + chance**2 - (true * claimed) @ (true + claimed)) / both.sum()
    return bool(np.mean(codes[0] == codes[1]) <= chance + _DEVIATIONS * np.sqrt(max(variance, 0)))
