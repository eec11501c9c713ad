"""A fitted scikit-learn model or pipeline: the steps that make its features, and its last layer or its answers."""

import itertools
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from osda.backbones.supplied import Supplied
from osda.core.arrays import Array, chunks, dense
from osda.core.errors import InputError, note
from osda.core.linear import LinearHead

_SCALERS = {"StandardScaler", "MinMaxScaler", "MaxAbsScaler", "RobustScaler"}
_PROJECTIONS = {"PCA", "IncrementalPCA", "TruncatedSVD", "LinearDiscriminantAnalysis"}
_MOST_PROJECTED_COLUMNS = 4096


@dataclass(frozen=True)
class AffineSteps:
    """Scalers and projections as plain arrays. ``weights`` has a factor per column, or is a matrix."""

    name: str
    weights: Array
    offset: Array

    @property
    def n_inputs(self) -> int:
        return len(self.weights)

    def __call__(self, X: Any, device: str | None = None) -> Any:
        rows = X @ self.weights if self.weights.ndim == 2 else X * self.weights
        if sparse.issparse(rows) and not self.offset.any():
            return sparse.csr_array(rows)
        return rows + self.offset


@dataclass(frozen=True)
class OwnSteps:
    """Any other steps, which only the pipeline itself can run."""

    pipeline: Supplied

    @property
    def name(self) -> str:
        return self.pipeline.name

    def __call__(self, X: Any, device: str | None = None) -> Any:
        with _reading("pipeline"):
            return _transform(self.pipeline.value[:-1], X)


def reads_text(model: Any) -> bool:
    return hasattr(model, "steps") and hasattr(model[0], "build_analyzer")


def probabilities_of(model: Any, X: Any) -> Array:
    with _reading(type(model).__name__), _any_column_names():
        return np.asarray(model.predict_proba(X), dtype=float)


def feature_steps(model: Any) -> AffineSteps | OwnSteps:
    name = type(model).__name__
    steps = [step for _, step in getattr(model, "steps", [])[:-1] if step not in (None, "passthrough")]
    if not steps:
        n_columns = linear_part(model).weights.shape[0]
        return AffineSteps(name, np.ones(n_columns, np.float32), np.zeros(n_columns, np.float32))
    kinds = {type(step).__name__ for step in steps if not hasattr(step, "get_support")}
    exact = all(type(step).__module__.startswith("sklearn.") and not getattr(step, "clip", False) for step in steps)
    if exact and kinds <= _SCALERS | _PROJECTIONS:
        n_columns = steps[0].n_features_in_
        offset = _transform(model[:-1], np.zeros((1, n_columns)))[0]
        if kinds <= _SCALERS and len(offset) == n_columns:
            return AffineSteps(name, _transform(model[:-1], np.ones((1, n_columns)))[0] - offset, offset)
        if n_columns <= _MOST_PROJECTED_COLUMNS:
            units = (np.eye(part.stop - part.start, n_columns, part.start) for part in chunks(n_columns, 512))
            return AffineSteps(name, np.concatenate([_transform(model[:-1], rows) for rows in units]) - offset, offset)
    note("A model file cannot hold this pipeline's steps. Open it with osda.load(path, backbone=pipeline).")
    return OwnSteps(Supplied.of(model))


def is_linear(model: Any) -> bool:
    """False for a classifier that has only its probabilities to go by. Anything else is refused."""
    last, parts = _last_step(model)
    if np.ndim(getattr(last, "classes_", [[]])[0]):
        raise InputError(f"Your {type(last).__name__} is not a fitted classifier that gives each item one class.")
    if (has_weights := all(hasattr(part, "coef_") for part in parts)) or hasattr(model, "predict_proba"):
        return has_weights
    raise InputError(
        f"Your {type(last).__name__} is not linear and has no predict_proba, so its classes cannot be read from it. "
        "Wrap it in CalibratedClassifierCV, or adapt with labelled source data."
    )


def linear_part(model: Any) -> LinearHead:
    """The last step's weights."""
    last, parts = _last_step(model)
    weights = np.vstack([dense(part.coef_) for part in parts]).T
    bias = np.broadcast_to(np.hstack([part.intercept_ for part in parts]), weights.shape[1])
    n_classes = len(last.classes_)
    if hasattr(last, "dual_coef_") and n_classes > 2:  # libsvm has a column for each pair of classes
        votes = np.array([first - second for first, second in itertools.combinations(np.eye(n_classes), 2)])
        weights, bias = weights @ votes, bias @ votes
    return LinearHead(weights, bias)


def _last_step(model: Any) -> tuple[Any, list[Any]]:
    """And the classifiers that it is made of."""
    last = model[-1] if hasattr(model, "steps") else model
    is_one_vs_rest = type(last).__name__ == "OneVsRestClassifier" and hasattr(last, "classes_")
    return last, last.estimators_ if is_one_vs_rest else [last]


def _transform(steps: Any, X: Any) -> Any:
    with _any_column_names():
        rows = steps.transform(X)
    return sparse.csr_array(rows) if sparse.issparse(rows) else np.asarray(rows, dtype=float)


@contextmanager
def _any_column_names() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "X does not have valid feature names|X has feature names")
        yield


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        raise InputError(f"Your {name} cannot read these items: {error}") from error
