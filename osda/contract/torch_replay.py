"""A recording as a torch module."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from osda.contract.recording import DTYPES, Recording, Step
from osda.core.arrays import Array

_SAME = (
    "absolute add ceil cos divide einsum exp floor greater greater_equal less less_equal log logical_and logical_not"
)
_SAME += " logical_or matmul maximum minimum multiply negative reshape sign sin sqrt subtract tanh where zeros_like"


class Replay(nn.Module):
    """Real numbers take the module's precision, which starts as ``real``."""

    def __init__(self, recording: Recording, real: type = np.float32) -> None:
        super().__init__()
        self.program = recording.program
        self.register_buffer("precision", torch.from_numpy(np.zeros((), real)))
        for number, values in enumerate(recording.constants):
            copied: Array = values.astype(DTYPES.get(values.dtype.kind, real), order="C")
            self.register_buffer(f"constant{number}", torch.from_numpy(copied))

    def forward(self, rows: Tensor) -> tuple[Tensor, ...]:
        real = self.get_buffer("precision").dtype

        def run(step: Step, arguments: tuple[Any, ...]) -> Any:
            if step.operation == "astype":
                return arguments[0].to({"f": real, "b": torch.bool}.get(step.kind, torch.long))
            return OPERATIONS[step.operation](*arguments, **step.options)

        return self.program.replay(rows.to(real), lambda number: self.get_buffer(f"constant{number}"), run)


def _reduction(reduce: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def reduced(x: Tensor, axis: int | tuple[int, ...], keepdims: bool = False) -> Tensor:
        return reduce(x.long() if x.dtype == torch.bool else x, axis, keepdim=keepdims)

    return reduced


def _with_items(x: Tensor, index: Any, values: Any) -> Tensor:
    changed = x.clone()
    changed[index] = values
    return changed


OPERATIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(torch, name) for name in _SAME.split()},
    **{name: _reduction(getattr(torch, name)) for name in ("amax", "amin", "argmax", "argmin", "mean", "prod", "sum")},
    "concatenate": lambda parts, axis=0: torch.cat(list(parts), dim=axis),
    "cumsum": lambda x, axis: torch.cumsum(x, axis),
    "equal": torch.eq,
    "expit": torch.sigmoid,
    "for_each_row": lambda rows, one: one.expand(rows.shape[0], *one.shape[1:]),
    "getitem": operator.getitem,
    "log_softmax": lambda x, axis: torch.log_softmax(x, axis),
    "power": torch.pow,
    "row_numbers": lambda rows, ndim: torch.arange(rows.shape[0], device=rows.device).reshape(-1, *[1] * (ndim - 1)),
    "smallest": lambda x, k, axis: torch.topk(x, k, axis, largest=False).indices,
    "softmax": lambda x, axis: torch.softmax(x, axis),
    "take_along_axis": lambda x, indices, axis: torch.gather(x, axis, indices),
    "transpose": lambda x: x.permute(*reversed(range(x.ndim))),
    "with_items": _with_items,
}
