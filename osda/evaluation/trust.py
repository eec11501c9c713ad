"""How far a run can be trusted, judged with no target label: a level, why, and what to do next."""

from typing import Any, NamedTuple

import numpy as np

from osda.contract.estimator import OpenSetEstimator
from osda.core.errors import listing

_LEVELS = ("low", "medium", "high")
_LEAST_SCORES = (0.6, 0.8)  # that a run expects of itself, for medium and for high
_FEWEST_ITEMS, _WIDE_INTERVAL, _UNSURE_BELOW, _MANY_UNSURE = 30, 0.4, 0.6, 0.2
_ABSENT, _HARDLY_ANY_PRESENT = 0.25, 0.3

_TEACH = "the review's teach items, in the report or in a spreadsheet, and adapt again with --target-labels."
_ADVICE = {
    "high": "Use the answers. To measure their accuracy, label the review's audit items and run osda evaluate.",
    "medium": f"Label {_TEACH}",
    "low": f"Do not use the answers yet. Check that both data sets were prepared in the same way. Then label {_TEACH}",
}


class _Doubt(NamedTuple):
    reason: str
    best_level: str = "high"


def verdict(method: OpenSetEstimator, confidence: Any, from_classifier: bool = False) -> dict[str, Any] | None:
    """``trust`` of ``summary.json``, from each target item's confidence. ``None`` if the method cannot judge itself.

    A source inferred ``from_classifier`` is placed within the target, so the two match even where both are wrong.
    """
    expected = getattr(method, "expected_score_", None)
    if expected is None:
        return None
    doubts = _doubts(method, np.asarray(confidence))
    if from_classifier:
        reason = "That is optimistic: with no source data it cannot see your classifier's own errors. An audit can."
        doubts.insert(0, _Doubt(reason, "medium"))
    by_score = _LEVELS[int(np.searchsorted(_LEAST_SCORES, round(expected, 2), side="right"))]
    level = min([by_score, *(doubt.best_level for doubt in doubts)], key=_LEVELS.index)
    opening = f"By how well the target matches the source's classes, it expects a score (HOS) of about {expected:.0%}."
    reasons = [opening, *(doubt.reason for doubt in doubts)]
    return {"level": level, "expected_score": float(expected), "reasons": reasons, "advice": _ADVICE[level]}


def _doubts(method: OpenSetEstimator, confidence: Any) -> list[_Doubt]:
    doubts = []
    presence = getattr(method, "class_presence_", np.ones(len(method.classes_)))
    if presence.mean() < _HARDLY_ANY_PRESENT:
        reason = "Hardly any class found items like its own: the target is nearly all new, or has shifted too far."
        doubts.append(_Doubt(reason, "low"))
    elif len(absent := method.classes_[presence < _ABSENT]):
        doubts.append(_Doubt(f"No item clearly matches {listing(absent, 5)}: absent, or changed beyond recognition."))
    if len(confidence) < _FEWEST_ITEMS:
        doubts.append(_Doubt(f"A target of under {_FEWEST_ITEMS} items says little about the shift.", "medium"))
    if (unsure := np.mean(confidence < _UNSURE_BELOW)) > _MANY_UNSURE:
        doubts.append(_Doubt(f"{unsure:.0%} of the items have a confidence under {_UNSURE_BELOW}."))
    low, high = getattr(method, "unknown_share_interval_", None) or (0, 0)
    if high - low > _WIDE_INTERVAL:
        doubts.append(_Doubt(f"New classes are hard to tell from shifted ones: {low:.0%} to {high:.0%} may be new."))
    if method.threshold is not None:
        doubts.append(_Doubt("The expected score is for the method's own threshold, and you set another.", "medium"))
    return doubts
