"""Objects whose code is the user's own. A model file names them, and ``osda.load`` is given them again."""

import copy
import hashlib
import sys
from collections.abc import Iterator, Mapping, Set
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from osda.core.errors import InputError


def is_torch_module(value: Any) -> bool:
    return "torch" in sys.modules and isinstance(value, sys.modules["torch"].nn.Module)


def hash_weights(weights: Mapping[str, Any]) -> str:
    import torch

    digest = hashlib.sha256()
    for name, tensor in weights.items():
        if isinstance(tensor, torch.Tensor):
            digest.update(f"{name} {tuple(tensor.shape)}".encode())
            digest.update(tensor.detach().cpu().contiguous().flatten().view(torch.uint8).numpy().data)
    return digest.hexdigest()


@dataclass
class Supplied:
    """A private copy of a torch module or a scikit-learn pipeline. Only its name and fingerprint are stored."""

    name: str
    fingerprint: str
    value: Any = field(default=None, init=False, repr=False, compare=False)

    @classmethod
    def of(cls, original: Any) -> "Supplied":
        if is_torch_module(original):
            value = _plain_copy(original)
            fingerprint = hash_weights(value.state_dict())
        else:
            value = copy.deepcopy(original)
            fingerprint = hashlib.sha256(repr(_contents(value)).encode()).hexdigest()
        supplied = cls(type(value).__name__, fingerprint)
        supplied.value = value
        return supplied

    def __post_init__(self) -> None:
        if (offer := _offer.get()) is None:
            return
        if not offer.supplied:
            raise InputError(
                f"it was made with your own {self.name}, whose code no model file holds. "
                "Open it in Python, and pass that again: osda.load(path, backbone=...)"
            )
        same = [each for each in offer.supplied if self.fingerprint in (each.fingerprint, _hash_intercepts(each.value))]
        if not same:
            raise InputError(
                f"the backbone has other weights or steps than the {self.name} that the model was made with. "
                "Pass that one, as it was when you gave it to osda, or a list if you gave it two"
            )
        self.value, offer.taken = same[0].value, True


@dataclass
class _Offer:
    supplied: list[Supplied]
    taken: bool = False


_offer: ContextVar[_Offer | None] = ContextVar("offered_backbone", default=None)


@contextmanager
def supplying(given: Any) -> Iterator[None]:
    """Whatever is read from a model file inside the block gets its object from ``given``, which may be a list."""
    listed = given if isinstance(given, list) else [] if given is None else [given]
    originals = [getattr(each, "best_estimator_", each) for each in listed]
    for original in originals:
        if not (is_torch_module(original) or hasattr(original, "classes_")):
            raise InputError(
                f"backbone takes the torch module or the pipeline that the model was made with, not {original!r}."
            )
    offer = _Offer([Supplied.of(original) for original in originals])
    token = _offer.set(offer)
    try:
        yield
    finally:
        _offer.reset(token)
    if any(map(is_torch_module, originals)) and not offer.taken:
        raise InputError("This model was not made with a module of yours, and would not use one. Leave out backbone.")


def _contents(value: Any, parents: tuple[int, ...] = ()) -> Any:
    """An estimator's settings and fitted state as plain values. Its pickle differs from one process to the next."""
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        return value.shape, hashlib.sha256(value.tobytes()).hexdigest()
    if isinstance(value, str | bytes | int | float | slice | None):
        return str(value)
    if is_torch_module(value):
        return hash_weights(value.state_dict())
    if hasattr(value, "__qualname__") or isinstance(value, np.ufunc):
        code = getattr(value, "__code__", None)  # every lambda has the same name
        return value.__name__, code and (code.co_names, [c for c in code.co_consts if isinstance(c, int | float)])
    inner = partial(_contents, parents=(*parents, id(value)))
    if sparse.issparse(value):
        return inner(sparse.find(value))
    if hasattr(value, "tolist") or hasattr(value, "to_dict"):
        return inner(value.to_dict() if hasattr(value, "to_dict") else value.tolist())
    if isinstance(value, list | tuple):
        return list(map(inner, value))
    if isinstance(value, Mapping | Set):
        return sorted(map(repr, map(inner, value.items() if isinstance(value, Mapping) else value)))
    state = value.__getstate__() if type(value).__name__ == "Tree" else getattr(value, "__dict__", {})
    # Other private attributes are caches, which change with use.
    kept = {key: part for key, part in state.items() if key[0] != "_" or hasattr(part, "fit") or hasattr(part, "shape")}
    return type(value).__name__, None if id(value) in parents else inner(kept)


def _hash_intercepts(model: Any) -> str | None:
    """A pipeline's fingerprint in a file from version 0.1.0."""
    last = model[-1] if hasattr(model, "steps") else model
    intercepts = [part.intercept_ for part in getattr(last, "estimators_", [last]) if hasattr(part, "intercept_")]
    return hashlib.sha256(np.hstack(intercepts).tobytes()).hexdigest() if intercepts else None


def _plain_copy(module: Any) -> Any:
    from torch import nn

    module = getattr(module, "_orig_mod", module)  # torch.compile
    if isinstance(module, nn.DataParallel | nn.parallel.DistributedDataParallel):
        return _plain_copy(module.module)
    try:
        return copy.deepcopy(module).cpu().float().eval()
    except (RuntimeError, TypeError) as error:
        raise InputError(
            f"osda works on a copy of your {type(module).__name__}, but copy.deepcopy fails on it: {error}"
        ) from error
