"""A fitted method as a recording, from features to probabilities and labels."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from osda.contract import registry
from osda.contract.estimator import OpenSetEstimator
from osda.contract.recording import NotRecordableError, Recording, indexable, record
from osda.core.arrays import Array
from osda.core.errors import InputError
from osda.model.batches.clusters import Clusters
from osda.model.source_free.statistics import ClassStatistics

TOLERANCE = 2e-3


def recorded_head(
    method: OpenSetEstimator,
    statistics: ClassStatistics | Clusters | None,
    replay: Callable[[Recording, type, Array], Sequence[Array]],
) -> tuple[Recording, type]:
    """The steps that give ``predict_proba`` and each label's place in ``labels_``, and the precision that they need.

    ``replay`` runs a recording at a precision on some rows, to check it.
    """
    projection = method.space_.projection

    def answers(X: Any) -> tuple[Any, Any, Any]:
        scores = indexable(method)._score(X if projection is None else X @ projection)
        places = np.where(scores.unknown > method.threshold_, len(method.classes_), scores.known.argmax(axis=1))
        return scores.probabilities(method.threshold_, method.score_scale_), places, scores.unknown

    rows = made_up_rows(method.n_features_in_)
    if statistics is not None and statistics.space.reduction is None:
        drawn = statistics.synthetic_source(np.random.default_rng(0))[0]
        rows = np.concatenate([drawn[:: len(drawn) // 64 + 1], rows])
    rows = rows.astype(np.float32).astype(np.float64)
    probabilities, _, unknown = answers(rows)
    fault = "its answers there differ from predict's"
    # Recording mistakes an axis as long as the batch for the batch, so a failure earns a second try with another size.
    for n_rows in (13, 11):
        for precision in (np.float32, np.float64):
            try:
                head = record(answers, rows[:n_rows])
                replayed = replay(head, precision, rows)
            except (NotRecordableError, TypeError, AttributeError, ValueError, IndexError, RuntimeError) as error:
                fault = f"a step of it cannot be recorded ({str(error).splitlines()[0]})"
                continue
            close = np.allclose(replayed[0], probabilities, rtol=0, atol=TOLERANCE / 4)
            if close and np.allclose(replayed[2], unknown, rtol=TOLERANCE, atol=TOLERANCE * method.score_scale_):
                return head, precision
    raise InputError(
        f"{registry.name_of(method) or type(method).__name__} has no form in torch or ONNX: {fault}. "
        f"Use `osda predict`, or a method that has one, such as {registry.DEFAULT_METHOD} or any network method."
    )


def made_up_rows(n_features: int) -> Array:
    """Rows of every size and either sign, for a check that has no data."""
    rows = np.random.default_rng(0).normal(size=(24, n_features)) * np.geomspace(0.01, 100, 24)[:, None]
    return np.concatenate([rows, np.abs(rows)])
