"""NumPy's and SciPy's operations that ONNX lacks, in terms of those that it has, which a recording then holds."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from osda.core.special import recorded_whole


@recorded_whole
def smallest(x: Any, k: int, axis: int) -> Any:
    """The places of the ``k`` smallest values, in rising order."""
    return np.argsort(x, axis, kind="stable").take(np.arange(k), axis)


def _argsort(x: Any, axis: int = -1, kind: str | None = None) -> Any:
    return smallest(x, x.shape[axis], axis)


def _sort(x: Any, axis: int = -1, kind: str | None = None) -> Any:
    return np.take_along_axis(x, _argsort(x, axis), axis)


def _nearest(queries: Any, points: Any, k: int) -> tuple[Any, Any]:
    squared = np.square(queries).sum(1, keepdims=True) - 2 * queries @ points.T + np.square(points).sum(1)
    places = smallest(squared, k, 1)
    return np.sqrt(np.maximum(np.take_along_axis(squared, places, 1), 0)), places


def _extreme(reduce: Callable[..., Any], bound: np.ufunc) -> Callable[..., Any]:
    def reduced(x: Any, axis: int, keepdims: bool = False, initial: float | None = None) -> Any:
        extreme = reduce(x, axis, keepdims=keepdims)
        return extreme if initial is None else bound(extreme, initial)

    return reduced


def _take(x: Any, index: Any, axis: int) -> Any:
    return x[(*[slice(None)] * (axis % x.ndim), index)]


def _split(x: Any, edges: Sequence[int] | int, axis: int) -> list[Any]:
    inner = np.arange(1, edges) * x.shape[axis] // edges if isinstance(edges, int) else np.asarray(edges)
    return [_take(x, slice(start, stop), axis) for start, stop in pairwise([0, *inner.tolist(), None])]


def _by_segment(reduce: Callable[..., Any]) -> Callable[..., Any]:
    return lambda x, starts, axis: np.stack([reduce(part, axis) for part in _split(x, starts[1:], axis)], axis)


def _stack(parts: Sequence[Any], axis: int = 0) -> Any:
    before = [slice(None)] * (axis % (parts[0].ndim + 1))
    return np.concatenate([part[(*before, None)] for part in parts], axis)


def _side_by_side(parts: Sequence[Any]) -> Any:
    return np.concatenate([part[:, None] if part.ndim == 1 else part for part in parts], 1)


def _log1p(x: Any) -> Any:
    """``log(1 + x)`` alone would lose a small ``x``."""
    return np.where(abs(x) < 1e-3, x * (1 - x / 2 + x * x / 3), np.log(1 + x))


def _arcsinh(x: Any) -> Any:
    size = abs(x)
    return np.sign(x) * _log1p(size + size * (size / (1 + np.sqrt(1 + size * size))))


def _logsumexp(x: Any, axis: int, b: float = 1.0, keepdims: bool = False) -> Any:
    top = np.maximum(x.max(axis, keepdims=True), -1e30)
    total = top + np.log(b * np.exp(x - top).sum(axis, keepdims=True))
    return total if keepdims else _take(total, 0, axis)


def _clip(x: Any, low: Any = None, high: Any = None) -> Any:
    x = x if low is None else np.maximum(x, low)
    return x if high is None else np.minimum(x, high)


COMPOUNDS: dict[str, Callable[..., Any]] = {
    "all": lambda x, axis, keepdims=False: np.logical_not(x).sum(axis, keepdims=keepdims) == 0,
    "any": lambda x, axis, keepdims=False: x.astype(bool).sum(axis, keepdims=keepdims) > 0,
    "arcsinh": _arcsinh,
    "argpartition": lambda x, kth, axis=-1: _argsort(x, axis),
    "argsort": _argsort,
    "bitwise_and": np.logical_and,
    "bitwise_or": np.logical_or,
    "clip": _clip,
    "column_stack": _side_by_side,
    "copy": lambda x: x[:],
    "expm1": lambda x: np.where(abs(x) < 1e-3, x * (1 + x / 2 + x * x / 6), np.exp(x) - 1),
    "hstack": _side_by_side,
    "hypot": lambda x, y: np.sqrt(x * x + y * y),
    "invert": np.logical_not,
    "log1p": _log1p,
    "log_expit": lambda x: np.minimum(x, 0) - _log1p(np.exp(-abs(x))),
    "logaddexp": lambda x, y: np.maximum(x, y) + _log1p(np.exp(-abs(x - y))),
    "logit": lambda x: np.log(x / (1 - x)),
    "logsumexp": _logsumexp,
    "max": _extreme(np.amax, np.maximum),
    "maximum.reduceat": _by_segment(np.amax),
    "min": _extreme(np.amin, np.minimum),
    "minimum.reduceat": _by_segment(np.amin),
    "nearest": _nearest,
    "norm": lambda x, *, axis, keepdims=False: np.sqrt(np.square(x).sum(axis, keepdims=keepdims)),
    "not_equal": lambda x, y: np.logical_not(np.equal(x, y)),
    "ones_like": lambda x: (np.zeros_like(x) + 1).astype(x.dtype),
    "partition": lambda x, kth, axis=-1: _sort(x, axis),
    "reciprocal": lambda x: 1 / x,
    "sort": _sort,
    "split": _split,
    "square": lambda x: x * x,
    "stack": _stack,
    "take": _take,
}
