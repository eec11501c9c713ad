"""Objects as plain state: JSON values, arrays and tensors. Nothing here can name code to run."""

import math
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field, fields
from importlib import import_module
from pathlib import Path, PurePath
from typing import Any, TypeVar

import numpy as np

from osda import registry
from osda.arrays import Array
from osda.errors import InputError

T = TypeVar("T")

_RECORDS: dict[str, Any] = {}


def stored(cls: type[T]) -> type[T]:
    """Let a dataclass of plain values be part of a model file. Its name and its fields become part of the format."""
    first: Any = _RECORDS.get(cls.__name__, cls)
    if first.__module__ != cls.__module__:
        raise TypeError(f"{first.__module__} already stores a class named {cls.__name__}")
    _RECORDS[cls.__name__] = cls
    return cls


@dataclass
class Payload:
    """The arrays and tensors that a JSON tree refers to by name."""

    arrays: dict[str, Array] = field(default_factory=dict)
    tensors: dict[str, Any] = field(default_factory=dict)
    _packages: list[str] = field(default_factory=lambda: ["osda"], repr=False)

    def encode(self, value: Any) -> Any:
        """``value`` as a JSON tree. Whatever JSON lacks becomes an object with one key, which names its kind."""
        match value:
            case np.generic():
                return self.encode(value.item())
            case float() if not math.isfinite(value):
                return {"float": str(value)}
            case None | bool() | int() | float() | str():
                return value
            case PurePath():
                return str(value)
            case list():
                return [self.encode(item) for item in value]
            case tuple():
                return {"tuple": self.encode(list(value))}
            case dict():
                return {"dict": [self.encode([key, item]) for key, item in value.items()]}
            case np.ndarray() if value.dtype.kind == "O":
                return {"objects": self.encode(value.tolist())}
            case np.ndarray():
                return {"array": _add(self.arrays, value)}
        if _RECORDS.get(type(value).__name__) is type(value):
            values = {part.name: self.encode(getattr(value, part.name)) for part in fields(value) if part.init}
            return {"record": [type(value).__name__, values]}
        if hasattr(value, "_export_state"):
            return {"method": self._encode_method(value)}
        if hasattr(value, "detach"):
            return {"tensor": _add(self.tensors, value.detach().cpu().contiguous().clone())}
        raise InputError(
            f"A {type(value).__name__} cannot be stored in a model file. Keep learned state in numbers, text, arrays, "
            "tensors, lists, dicts and @stored dataclasses."
        )

    def decode(self, tree: Any) -> Any:
        match tree:
            case None | bool() | int() | float() | str():
                return tree
            case list():
                return [self.decode(item) for item in tree]
            case {"float": text}:
                return float(text)
            case {"tuple": items}:
                return tuple(self.decode(items))
            case {"dict": pairs}:
                return dict(self.decode(pairs))
            case {"objects": items}:
                return np.array(self.decode(items), dtype=object)
            case {"array": name}:
                return self.arrays[name]
            case {"tensor": name}:
                return self.tensors[name]
            case {"record": [name, values]}:
                return self._record_class(name)(**{key: self.decode(item) for key, item in values.items()})
            case {"method": {"name": name, "settings": settings, "state": state}}:
                return self._decode_method(name, settings, state)
        raise ValueError("an entry is of no known kind")

    def _encode_method(self, method: Any) -> dict[str, Any]:
        name = registry.name_of(method)
        if name is None:
            raise InputError(f"{type(method).__name__} has no name to be stored under: give it one with osda.register.")
        settings, state = method.get_params(deep=False), method._export_state()
        return {"name": name, "settings": self.encode(settings), "state": self.encode(state)}

    def _decode_method(self, name: str, settings: Any, state: Any) -> Any:
        # Only names: a path of the form module:Class would let a file choose what gets imported.
        if name not in registry.methods():
            raise InputError(f"it holds the method {name!r}, which is not installed or registered here")
        method_class = registry.method_class(name)
        self._packages.append(method_class.__module__.partition(".")[0])
        method = method_class(**self.decode(settings))
        method._restore_state(self.decode(state))
        return method

    def _record_class(self, name: str) -> Any:
        """A fresh process may not have imported it yet. Only osda and the method's own package are searched."""
        if name not in _RECORDS:
            for module in _modules_that_store(name, self._packages):
                import_module(module)
        if name not in _RECORDS:
            raise InputError(f"it holds a {name!r}, which this version of osda does not know; upgrade osda")
        return _RECORDS[name]


def _modules_that_store(name: str, packages: list[str]) -> Iterator[str]:
    """Found in the source, because importing every module would load torch."""
    definition = re.compile(rf"^@(\w+\.)*stored\n(@.*\n)*class {re.escape(name)}\b", re.MULTILINE)
    for package in dict.fromkeys(packages):
        for folder in map(Path, getattr(sys.modules.get(package), "__path__", ())):
            for file in folder.rglob("*.py"):
                if definition.search(file.read_text(encoding="utf-8", errors="replace")):
                    parts = file.relative_to(folder).with_suffix("").parts
                    yield ".".join([package, *parts]).removesuffix(".__init__")


def _add(store: dict[str, Any], value: Any) -> str:
    name = str(len(store))
    store[name] = value
    return name
