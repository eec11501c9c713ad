"""Torch's optimisers, less the wrappers that serve ``torch.compile``.

Those import the compiler, which takes longer than most fits on features. The arithmetic is torch's own.
"""

from inspect import unwrap
from typing import Any

import torch


def _uncompiled(base: type[torch.optim.Optimizer]) -> Any:
    plain = {name: unwrap(getattr(base, name)) for name in ("add_param_group", "zero_grad", "step")}
    return type(base.__name__, (base,), plain | {"step": torch.no_grad()(plain["step"])})


AdamW: type[torch.optim.AdamW] = _uncompiled(torch.optim.AdamW)
SGD: type[torch.optim.SGD] = _uncompiled(torch.optim.SGD)
