"""Recordings as an ONNX graph. This needs no torch, whose exporter takes seconds to start."""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np
from onnx import ModelProto, helper, numpy_helper

from osda.contract.recording import DTYPES, Recording, Step

_OPSET, _IR_VERSION, _END = 18, 8, 2**62


class Value(NamedTuple):
    """An edge of the graph."""

    name: str
    ndim: int
    dtype: type


class Graph:
    """A graph under construction, whose input is float32 rows."""

    def __init__(self, input_name: str, n_columns: int) -> None:
        self.input, self.n_columns = Value(input_name, 2, np.float32), n_columns
        self.real: type = np.float32
        self.nodes: list[Any] = []
        self.initializers: list[Any] = []
        self.outputs: list[Any] = []

    def replay(self, recording: Recording, rows: Value, real: type = np.float32) -> tuple[Value, ...]:
        """Adds the steps, with real numbers of the type ``real``."""
        self.real = real
        constants = [self.constant(values) for values in recording.constants]
        return recording.program.replay(self.cast(rows, real), constants.__getitem__, self._run)

    def output(self, name: str, value: Value, shape: Sequence[int | str] | None = None) -> None:
        self.nodes.append(helper.make_node("Identity", [value.name], [name]))
        self.outputs.append(helper.make_tensor_value_info(name, _code(value.dtype), shape))

    def model(self) -> ModelProto:
        given = helper.make_tensor_value_info(self.input.name, _code(np.float32), ["batch", self.n_columns])
        graph = helper.make_graph(self.nodes, "osda", [given], self.outputs, self.initializers)
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", _OPSET)], ir_version=_IR_VERSION)

    def constant(self, given: Any) -> Value:
        if isinstance(given, Value):
            return given
        values, name = np.asarray(given), f"constant{len(self.initializers)}"
        dtype = DTYPES.get(values.dtype.kind, self.real)
        self.initializers.append(numpy_helper.from_array(values.astype(dtype, copy=False), name))
        return Value(name, values.ndim, dtype)

    def cast(self, x: Value, dtype: type) -> Value:
        return x if x.dtype == dtype else self.node("Cast", x, to=_code(dtype))._replace(dtype=dtype)

    def node(self, operator: str, *inputs: Any, **attributes: Any) -> Value:
        """Its result is taken to be like its first input."""
        values, name = list(map(self.constant, inputs)), f"step{len(self.nodes)}"
        outputs = [f"{name}_values", name] if operator == "TopK" else [name]
        # onnxruntime 1.20 names the nodes that it fuses after these, and refuses two of one name.
        self.nodes.append(helper.make_node(operator, [value.name for value in values], outputs, name, **attributes))
        return values[0]._replace(name=name)

    def _run(self, step: Step, arguments: tuple[Any, ...]) -> Value:
        result = OPERATIONS[step.operation](self, *arguments, **step.options)
        return self.cast(result, DTYPES.get(step.kind, self.real))._replace(ndim=step.ndim)

    def numbers(self, *inputs: Any) -> list[Value]:
        """In one type that is not bool, since ONNX mixes no types."""
        values = list(map(self.constant, inputs))
        dtype = self.real if any(value.dtype == self.real for value in values) else np.int64
        return [self.cast(value, dtype) for value in values]

    def whole(self, operator: str, *inputs: Any, **attributes: Any) -> Value:
        """A node that gives whole numbers, whatever it takes."""
        return self.node(operator, *inputs, **attributes)._replace(dtype=np.int64)

    def where(self, condition: Value, x: Value, y: Value) -> Value:
        x, y = self.numbers(x, y)
        return self.node("Where", self.cast(condition, np.bool_), x, y)._replace(dtype=x.dtype)

    def count(self, n: Value) -> Value:
        return self.node("Range", 0, n, 1)

    def row_numbers(self, rows: Value, ndim: int) -> Value:
        numbers = self.count(self.node("Gather", self.whole("Shape", rows), 0))
        return self.node("Reshape", numbers, [-1, *[1] * (ndim - 1)])

    def for_each_row(self, rows: Value, one: Value) -> Value:
        return self.node("Expand", one, self.whole("Shape", self.row_numbers(rows, one.ndim)))

    def getitem(self, x: Value, index: Any) -> Value:
        parts = self._plain_index(index, x.ndim)
        if new_axes := [axis for axis, part in enumerate(parts) if part is None]:
            x = self.node("Unsqueeze", x, new_axes)
        for axis, part in enumerate(parts):
            if isinstance(part, slice) and part != slice(None):
                step = part.step or 1
                start, stop = (0, _END) if step > 0 else (-1, -_END)
                start, stop = start if part.start is None else part.start, stop if part.stop is None else part.stop
                x = self.node("Slice", x, [start], [stop], [axis], [step])
        picked = {axis: part for axis, part in enumerate(parts) if isinstance(part, Value)}
        if len(picked) > 1:
            return self._pick(x, picked, len(parts))
        return self.node("Gather", x, *picked.values(), axis=min(picked)) if picked else x

    def with_items(self, x: Value, index: Any, values: Any) -> Value:
        shape = self.whole("Shape", x)
        every_place = self.node("Reshape", self.count(self.whole("Size", x)), shape)._replace(ndim=x.ndim)
        places = self.getitem(every_place, index)
        new = self.node("Expand", self.cast(self.constant(values), x.dtype), self.whole("Shape", places))
        flat = (self.node("Reshape", each, [-1]) for each in (x, places, new))
        return self.node("Reshape", self.node("ScatterElements", *flat), shape)

    def _plain_index(self, index: Any, ndim: int) -> list[Value | slice | None]:
        """With an entry for every axis, and places instead of masks."""
        parts: list[Any] = []
        for part in index if type(index) is tuple else (index,):
            if part is None or part is ... or isinstance(part, slice):
                parts.append(part)
            elif (value := self.constant(part)).dtype == np.bool_:
                places = self.whole("NonZero", value)._replace(ndim=1)
                parts += [self.node("Gather", places, axis) for axis in range(value.ndim)]
            else:
                parts.append(value)
        rest = [slice(None)] * (ndim - sum(part is not None and part is not ... for part in parts))
        at = parts.index(...) if ... in parts else len(parts)
        return [*parts[:at], *rest, *parts[at + 1 :]]

    def _pick(self, x: Value, picked: dict[int, Value], ndim: int) -> Value:
        """By several arrays of places. As in NumPy, their shape goes where they were if they adjoin, or else first."""
        others = [axis for axis in range(ndim) if axis not in picked]
        shape = self.whole("Shape", reduce(partial(self.node, "Add"), picked.values()))
        columns = (self.node("Unsqueeze", self.node("Expand", places, shape), [-1]) for places in picked.values())
        x = self.node("Transpose", x, perm=[*picked, *others])
        x = self.node("GatherND", x, self.node("Concat", *columns, axis=-1))
        if not min(picked) or max(picked) - min(picked) >= len(picked):
            return x
        n_new = max(places.ndim for places in picked.values())
        later = range(n_new, n_new + len(others))
        return self.node("Transpose", x, perm=[*later[: min(picked)], *range(n_new), *later[min(picked) :]])


def _code(dtype: type) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


def _arithmetic(operator: str) -> Callable[..., Value]:
    return lambda graph, *inputs: graph.node(operator, *graph.numbers(*inputs))


def _comparison(operator: str) -> Callable[..., Value]:
    return lambda graph, x, y: graph.node(operator, *graph.numbers(x, y))._replace(dtype=np.bool_)


def _logic(operator: str) -> Callable[..., Value]:
    return lambda graph, *inputs: graph.node(operator, *(graph.cast(x, np.bool_) for x in inputs))


def _reduction(operator: str) -> Callable[..., Value]:
    def reduced(graph: Graph, x: Value, axis: int | Sequence[int], keepdims: bool = False) -> Value:
        if operator.startswith("Arg"):
            return graph.whole(operator, *graph.numbers(x), axis=axis, keepdims=int(keepdims))
        return graph.node(operator, *graph.numbers(x), np.atleast_1d(axis) % x.ndim, keepdims=int(keepdims))

    return reduced


_ARITHMETIC = {name: name.title() for name in ("ceil", "cos", "exp", "floor", "log", "sign", "sin", "sqrt", "tanh")}
_ARITHMETIC |= {"absolute": "Abs", "add": "Add", "divide": "Div", "expit": "Sigmoid", "matmul": "MatMul"}
_ARITHMETIC |= {"maximum": "Max", "minimum": "Min", "multiply": "Mul", "negative": "Neg", "power": "Pow"}
_ARITHMETIC |= {"subtract": "Sub", "transpose": "Transpose"}
_COMPARISONS = {"equal": "Equal", "greater": "Greater", "greater_equal": "GreaterOrEqual", "less": "Less"}
_COMPARISONS |= {"less_equal": "LessOrEqual"}
_REDUCTIONS = {"amax": "ReduceMax", "amin": "ReduceMin", "argmax": "ArgMax", "argmin": "ArgMin"}
_REDUCTIONS |= {"mean": "ReduceMean", "prod": "ReduceProd", "sum": "ReduceSum"}

OPERATIONS: dict[str, Callable[..., Value]] = {
    **{name: _arithmetic(operator) for name, operator in _ARITHMETIC.items()},
    **{name: _comparison(operator) for name, operator in _COMPARISONS.items()},
    **{name: _reduction(operator) for name, operator in _REDUCTIONS.items()},
    **{f"logical_{name}": _logic(name.title()) for name in ("and", "not", "or")},
    **{name: getattr(Graph, name) for name in ("for_each_row", "getitem", "row_numbers", "where", "with_items")},
    "astype": lambda graph, x: x,  # every result is cast to its step's type
    "concatenate": lambda graph, parts, axis=0: graph.node("Concat", *graph.numbers(*parts), axis=axis),
    "cumsum": lambda graph, x, axis: graph.node("CumSum", *graph.numbers(x), axis),
    "einsum": lambda graph, equation, *inputs: graph.node("Einsum", *graph.numbers(*inputs), equation=equation),
    "log_softmax": lambda graph, x, axis: graph.node("LogSoftmax", x, axis=axis),
    "reshape": lambda graph, x, shape: graph.node("Reshape", x, shape),
    "smallest": lambda graph, x, k, axis: graph.whole("TopK", *graph.numbers(x), [k], axis=axis, largest=0),
    "softmax": lambda graph, x, axis: graph.node("Softmax", x, axis=axis),
    "take_along_axis": lambda graph, x, indices, axis: graph.node("GatherElements", x, indices, axis=axis),
    "zeros_like": lambda graph, x: graph.node("Expand", 0, graph.whole("Shape", x)),
}
