"""Records what NumPy code does to a batch of rows, so that torch or ONNX can do the same to a batch of any size."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, is_dataclass
from functools import partialmethod
from typing import Any, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from osda.contract.compounds import COMPOUNDS
from osda.contract.estimator import OpenSetEstimator
from osda.contract.third_party import recordable_class
from osda.core.arrays import Array

# The NumPy and SciPy functions that are steps by themselves. Each replay has them all, and those that `Rows` adds.
PRIMITIVES = {
    *("absolute", "add", "ceil", "cos", "divide", "exp", "expit", "floor", "log", "maximum", "minimum", "multiply"),
    *("negative", "power", "sign", "sin", "sqrt", "subtract", "tanh", "where", "einsum", "matmul"),
    *("equal", "greater", "greater_equal", "less", "less_equal", "logical_and", "logical_not", "logical_or"),
    *("amax", "amin", "argmax", "argmin", "cumsum", "log_softmax", "mean", "prod", "smallest", "softmax", "sum"),
    *("concatenate", "take_along_axis", "transpose", "zeros_like"),
}
# By NumPy's letter for a kind of number. The replay chooses the precision of real ones.
DTYPES: dict[str, type] = {"b": np.bool_, "i": np.int64, "u": np.int64}


class NotRecordableError(Exception):
    """The code does something that has no form in a graph."""


@dataclass(frozen=True)
class Slot:
    """The result of a step or, below 0, a constant."""

    number: int


@dataclass(frozen=True)
class Step:
    """``kind`` and ``ndim`` are those of its result."""

    operation: str
    arguments: tuple[Any, ...]
    options: dict[str, Any]
    kind: str
    ndim: int


@dataclass
class Program:
    steps: list[Step] = field(default_factory=list)
    outputs: tuple[Slot, ...] = ()

    def replay(
        self, rows: Any, constant: Callable[[int], Any], run: Callable[[Step, tuple[Any, ...]], Any]
    ) -> tuple[Any, ...]:
        """``constant`` gives a constant by its place, and ``run`` a step's result from its arguments."""
        results = [rows]

        def value(item: Any) -> Any:
            if not isinstance(item, Slot):
                return item
            return results[item.number] if item.number >= 0 else constant(-item.number - 1)

        for step in self.steps:
            results.append(run(step, _mapped(value, step.arguments)))
        return tuple(map(value, self.outputs))


class Recording:
    def __init__(self, n_rows: int) -> None:
        self.n_rows, self.program = n_rows, Program()
        self.constants: list[Array] = []

    def add(self, operation: str, example: Any, *arguments: Any, **options: Any) -> Any:
        """Record a step whose result, for the rows being recorded, is ``example``."""
        if self.n_rows not in np.shape(example):
            raise NotRecordableError(f"{operation} over several rows")
        step = Step(operation, _mapped(self.slot, arguments), options, example.dtype.kind, example.ndim)
        self.program.steps.append(step)
        return Rows(self, Slot(len(self.program.steps)), example)

    def slot(self, item: Any) -> Any:
        if not isinstance(item, np.ndarray):
            return item.slot if isinstance(item, Rows) else item
        if item.ndim and len(item) == self.n_rows:  # made with len(X), which a graph does not know
            if np.array_equal(item.ravel(), np.arange(self.n_rows)):
                return self.add("row_numbers", item, Slot(0), item.ndim).slot
            if (item == item[0]).all():
                return self.add("for_each_row", item, Slot(0), item[:1]).slot
        return self.constant(item)

    def constant(self, item: Array) -> Slot:
        self.constants.append(np.asarray(item))
        return Slot(-len(self.constants))

    def call(self, name: str, function: Any, arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
        if name in ("isnan", "isinf", "isfinite"):  # the rows that reach a method are all finite
            return np.full(arguments[0].shape, name == "isfinite")
        if name in COMPOUNDS:
            with np.errstate(all="ignore"):  # both branches of a choice are worked out
                return COMPOUNDS[name](*arguments, **options)
        if name not in PRIMITIVES:
            raise NotRecordableError(name)
        if name == "concatenate" and len(arguments[0]) == 1:
            return arguments[0][0]
        example = function(*_mapped(_example, arguments), **options)
        if (
            isinstance(function, np.ufunc) or name == "where"
        ):  # to any other, a plain number is a setting, such as an axis
            arguments = tuple(item if isinstance(item, Rows | None) else np.asarray(item) for item in arguments)
        # torch makes float32 of an integer where NumPy makes float64, and ONNX mixes no types at all.
        first = name == "where"
        kinds = {item.dtype.kind for item in _leaves((*arguments[first:], example)) if hasattr(item, "dtype")}
        if "f" in kinds and name != "take_along_axis":
            arguments = (*arguments[:first], *_mapped(_as_real, arguments[first:]))
        return self.add(name, example, *arguments, **options)


class Rows(NDArrayOperatorsMixin):
    """Stands in for an array with an entry per row. ``example`` is its value for the rows being recorded."""

    def __init__(self, recording: Recording, slot: Slot, example: Array) -> None:
        self.recording, self.slot, self.example = recording, slot, example

    def __array_ufunc__(self, function: Any, method: str, *arguments: Any, out: Any = None, **options: Any) -> Any:
        name = function.__name__ if method == "__call__" else f"{function.__name__}.{method}"
        result = self.recording.call(
            name, function if method == "__call__" else getattr(function, method), arguments, options
        )
        return out[0].become(result) if out and isinstance(out[0], Rows) else result

    def __array_function__(self, function: Any, types: Any, arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
        return self.record_call(function, arguments, options)

    def record_call(self, function: Any, arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
        return self.recording.call(function.__name__, function, arguments, options)

    def __getitem__(self, index: Any) -> Any:
        example, index = self.example[_mapped(_example, index)], index if isinstance(index, tuple) else (index,)
        if isinstance(index[0], slice) and range(len(self))[index[0]] == range(len(self)):
            index = (slice(None), *index[1:])
        if any(isinstance(part, Rows) and part.dtype == bool for part in index):
            raise NotRecordableError("a choice of rows by their values")
        return self.recording.add("getitem", example, self, _mapped(_plain_index, index))

    def __setitem__(self, index: Any, values: Any) -> None:
        changed = self.example.copy()
        changed[_mapped(_example, index)] = _example(values)
        self.become(self.recording.add("with_items", changed, self, index, values))

    def astype(self, dtype: Any, copy: bool = True) -> Any:
        return self.recording.add("astype", self.example.astype(dtype), self)

    def reshape(self, *shape: Any) -> Any:
        example = self.example.reshape(*shape)
        return self.recording.add("reshape", example, self, (-1, *example.shape[1:]))

    def _method(self, name: str, *arguments: Any, **options: Any) -> Any:
        result = self.recording.call(name, getattr(np, name), (self, *arguments), options)
        return self.become(result) if name in ("sort", "partition") else result

    def become(self, result: "Rows") -> "Rows":
        """The outcome of an operation in place."""
        self.slot, self.example = result.slot, result.example
        return self

    def __iter__(self) -> Iterator[Any]:
        if len(self) == self.recording.n_rows:
            raise NotRecordableError("a loop over the rows")
        return (self[place] for place in range(len(self)))

    def __getattr__(self, name: str) -> Any:
        if name in ("shape", "ndim", "dtype", "size"):
            return getattr(self.example, name)
        if name == "T":
            return self._method("transpose")
        if name.startswith("_"):
            raise AttributeError(name)
        return partialmethod(Rows._method, name).__get__(self)

    def __len__(self) -> int:
        return len(self.example)

    def _refuse(self, *arguments: Any, **options: Any) -> NoReturn:
        raise NotRecordableError("it needs the rows as a plain array")

    __array__ = __bool__ = __float__ = __int__ = _refuse


class _Table(np.ndarray):
    """A learned array that recorded rows can index, as in ``thresholds[best_class]``."""

    def __getitem__(self, index: Any) -> Any:
        plain = self.view(np.ndarray)
        rows = next((part for part in _leaves(index) if isinstance(part, Rows)), None)
        if rows is None:
            return plain[index]
        return rows.recording.add("getitem", plain[_mapped(_example, index)], rows.recording.constant(plain), index)


def indexable(value: Any) -> Any:
    """A shallow copy of a fitted method or a record, in which recorded rows can index each array."""
    if type(value) is np.ndarray:
        return value.view(_Table)
    if type(value) in (tuple, list):
        return _mapped(indexable, value)
    if not is_dataclass(value) or isinstance(value, type):
        return value
    copied: Any = object.__new__(recordable_class(type(value)))
    state: dict[str, Any] = copied.__dict__
    state.update({name: indexable(part) for name, part in vars(value).items()})
    if isinstance(copied, OpenSetEstimator):  # a method inside another gets rows that need no checking
        state["_read_chunks"] = lambda X: [X]
    return copied


def record(function: Callable[[Any], tuple[Any, ...]], example: Array) -> Recording:
    """The steps of ``function``. No other axis of its arrays should be as long as ``example``."""
    recording = Recording(len(example))
    recording.program.outputs = tuple(map(recording.slot, function(Rows(recording, Slot(0), example))))
    return recording


def _mapped(function: Callable[[Any], Any], item: Any) -> Any:
    return type(item)(_mapped(function, part) for part in item) if type(item) in (tuple, list) else function(item)


def _leaves(item: Any) -> list[Any]:
    return [leaf for part in item for leaf in _leaves(part)] if type(item) in (tuple, list) else [item]


def _example(item: Any) -> Any:
    return item.example if isinstance(item, Rows) else item


def _as_real(item: Any) -> Any:
    return item.astype(float) if isinstance(item, Rows | np.ndarray) and item.dtype.kind != "f" else item


def _plain_index(item: Any) -> Any:
    if isinstance(item, np.ndarray) and item.dtype == bool:
        return np.flatnonzero(item)
    return item.item() if isinstance(item, np.generic) else item
