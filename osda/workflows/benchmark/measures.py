"""The figures of one fitted method on one task, and their summary over many episodes. All are fractions."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from osda.contract.estimator import OpenSetEstimator
from osda.contract.scores import Decisions
from osda.core.arrays import Array
from osda.core.labels import is_missing, match
from osda.evaluation.discovery import h3_score
from osda.evaluation.metrics import evaluate
from osda.workflows.benchmark.episodes import REGIMES, Episode

# For each tenth of the range of confidence: its rows' confidence less their right answers, over the number of all rows.
_GAPS = [f"calibration_gap_{tenth}" for tenth in range(10)]
SELF_KNOWLEDGE = ["interval_width", "expected_score", *_GAPS]
_FAILURE = 0.3


def accuracy(decisions: Decisions, truth: Array, known: Iterable[object], told: Array | None = None) -> dict[str, Any]:
    """The usual metrics, ``score`` and ``closed_set``, on the rows that have no label in ``told``."""
    scores = {"unknown_score": decisions.unknown_score, "nearest_class": decisions.nearest_class}
    evaluation = evaluate(truth, decisions.label, known, y_target=told, **scores)
    score = next(value for value in (evaluation.hos, evaluation.os_star, evaluation.unk) if value is not None)
    codes = match(truth, evaluation.known)
    counted = (codes >= 0) & (told is None or is_missing(told))
    is_right = (match(decisions.nearest_class, evaluation.known) == codes)[counted]
    return {"score": score, "closed_set": float(is_right.mean()) if counted.any() else None, **evaluation.to_dict()}


def h3(method: OpenSetEstimator, X: Any, predicted: Array, truth: Array, told: Array | None) -> float | None:
    """On the method's ``adapted_features`` or, if it has none, on the features that it read."""
    if hasattr(method, "adapted_features"):
        X = method.adapted_features(X)
    elif method.raw_input:
        return None
    return h3_score(
        truth if told is None else np.where(is_missing(told), truth, np.array(None)), predicted, method.classes_, X
    )


def answers(method: OpenSetEstimator, X: Any, ids: Array, predicted: Array, truth: Array) -> dict[str, Array]:
    """Each scored row, in arrays that need no pickle. ``labels`` names the columns of ``probabilities``."""
    texts = {"labels": method.labels_, "id": ids, "truth": truth, "predicted": predicted}
    return {key: each.astype(str) for key, each in texts.items()} | {
        "probabilities": method.predict_proba(X).astype(np.float32)
    }


def shares(method: OpenSetEstimator, predicted: Array, is_unknown: Array) -> dict[str, float | None]:
    rejected, actual = float(np.mean(match(predicted, method.classes_) < 0)), float(is_unknown.mean())
    estimate = float(getattr(method, "unknown_share_", rejected))
    interval = getattr(method, "unknown_share_interval_", None)
    covered = None if interval is None else float(interval[0] <= actual <= interval[1])
    return {"rejected": rejected, "unknown_share": estimate, "share_error": abs(estimate - actual), "covered": covered}


def measure(method: OpenSetEstimator, episode: Episode, decisions: Decisions | None = None) -> dict[str, Any]:
    """A row for ``summarise``, less its ``set``, from a fitted method. Pass its ``decisions`` if they are at hand."""
    decisions = decisions or method.decide(episode.X_target)
    true_codes = match(episode.truth, episode.known)
    excess = decisions.confidence - (match(decisions.label, episode.known) == true_codes)
    tenths = np.clip(decisions.confidence * len(_GAPS), 0, len(_GAPS) - 1).astype(int)
    interval, expected = (getattr(method, name, None) for name in ("unknown_share_interval_", "expected_score_"))
    return {
        "regime": episode.regime,
        **accuracy(decisions, episode.truth, episode.known),
        **shares(method, decisions.label, true_codes < 0),
        "interval_width": None if interval is None else float(interval[1] - interval[0]),
        "expected_score": None if expected is None else float(expected),
        **dict(zip(_GAPS, (np.bincount(tenths, excess, len(_GAPS)) / len(excess)).tolist(), strict=True)),
    }


def summarise(rows: pd.DataFrame) -> dict[str, float]:
    """One method's figures, from a row per episode with its ``set`` and, if it was timed, ``cpu_seconds``.

    Sets weigh the same, but in the correlation and the calibration errors episodes do. What the method does not
    offer is NaN.
    """
    plain = ["share_error", "covered", "interval_width", "cpu_seconds"]
    values = rows.reindex(columns=["score", "expected_score", *plain, *_GAPS]).astype(float)

    def mean(column: "pd.Series[Any]") -> float:
        return float(column.groupby(rows["set"].to_numpy()).mean().mean())

    return {
        "mean": mean(values["score"]),
        **{regime: mean(values["score"].where(rows["regime"] == regime)) for regime in REGIMES},
        "under_30": mean(values["score"] < _FAILURE),
        **{name: mean(values[name]) for name in plain},
        "score_correlation": float(values[["score", "expected_score"]].corr("spearman").to_numpy()[0, 1]),
        "calibration_pooled": float(values[_GAPS].mean().abs().sum()),
        "calibration_per_episode": float(values[_GAPS].abs().sum(axis=1).mean()),
    }
