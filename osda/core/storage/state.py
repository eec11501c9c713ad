"""Objects as plain state: JSON values, arrays and tensors. Nothing here can name code to run."""

import math
import pkgutil
import sys
from contextlib import suppress
from dataclasses import dataclass, field, fields, replace
from importlib import import_module
from pathlib import PurePath
from typing import Any, Protocol, TypeVar

import numpy as np

from osda.core.arrays import Array
from osda.core.errors import InputError
from osda.core.storage.migrations import Method, Record, migrated
from osda.core.storage.records import RECORDS

T = TypeVar("T")

_THIRD_PARTY: dict[str, type] = {}


def stored(cls: type[T]) -> type[T]:
    """Let your own dataclass of plain values be part of a model file, which then holds its name and its fields."""
    first = _THIRD_PARTY.get(cls.__name__, cls)
    if first.__module__ != cls.__module__:
        raise TypeError(f"{first.__module__} already stores a class named {cls.__name__}")
    _THIRD_PARTY[cls.__name__] = cls
    return cls


class MethodTable(Protocol):
    """What storing a method needs of the registry, which lies in a higher layer."""

    def methods(self) -> list[str]: ...
    def method_class(self, name: str) -> Any: ...
    def name_of(self, method: Any) -> str | None: ...
    def state_version(self, name: str) -> tuple[str, int]: ...


@dataclass(eq=False)
class _ThirdPartyRecord:
    cls: type
    fields: dict[str, Any]


@dataclass
class Payload:
    """The arrays and tensors that a JSON tree refers to by name. Without ``methods``, the tree can hold none."""

    methods: MethodTable | None = None
    arrays: dict[str, Array] = field(default_factory=dict)
    tensors: dict[str, Any] = field(default_factory=dict)
    _names: dict[int, str] = field(default_factory=dict, init=False)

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
            case np.ndarray():  # one that two parts share is stored once
                if id(value) not in self._names:
                    self._names[id(value)] = _add(self.arrays, value)
                return {"array": self._names[id(value)]}
        cls = type(value)
        for name, (path, version) in RECORDS.items():
            if path == f"{cls.__module__}:{cls.__qualname__}":
                return {"record": [name, self._encode_fields(value), version]}
        if _THIRD_PARTY.get(cls.__name__) is cls:
            return {"dataclass": [cls.__name__, self._encode_fields(value)]}
        if self.methods and hasattr(value, "_export_state"):
            return {"method": self._encode_method(value, self.methods)}
        if hasattr(value, "detach"):
            return {"tensor": _add(self.tensors, value.detach().cpu().contiguous().clone())}
        raise InputError(
            f"A {cls.__name__} cannot be stored in a model file. Keep learned state in numbers, text, arrays, "
            "tensors, lists, dicts and @stored dataclasses."
        )

    def decode(self, tree: Any) -> Any:
        return self._build(self.parse(tree))

    def parse(self, tree: Any, package: str | None = None) -> Any:
        """``tree`` as the plain values that migrations see. ``package`` is that of the third-party method it is in."""
        match tree:
            case None | bool() | int() | float() | str():
                return tree
            case list():
                return [self.parse(item, package) for item in tree]
            case {"float": text}:
                return float(text)
            case {"tuple": items}:
                return tuple(self.parse(items, package))
            case {"dict": pairs}:
                return dict(self.parse(pairs, package))
            case {"objects": items}:
                return np.array(self.parse(items, package), dtype=object)
            case {"array": name}:
                return self.arrays[name]
            case {"tensor": name}:
                return self.tensors[name]
            case {"record": [name, values, version]}:
                return Record(name, version, self._parse_fields(values, package))
            case {"record": [name, values]}:  # format 1 has no versions, and stores third parties' classes alike
                if package and (name in _THIRD_PARTY or (name not in RECORDS and _third_party_class(name, package))):
                    return self.parse({"dataclass": [name, values]}, package)
                return Record(name, 1, self._parse_fields(values, package))
            case {"dataclass": [name, values]}:
                if (cls := _third_party_class(name, package)) is None:
                    raise InputError(f"it holds a {name!r}, and its method's package has no such @stored class")
                return _ThirdPartyRecord(cls, self._parse_fields(values, package))
            case {"method": {"name": name, "settings": settings, "state": state} as entry}:
                package = self._third_party_package(name) or package
                return Method(name, entry.get("version", 1), self.parse(settings, package), self.parse(state, package))
        raise ValueError("an entry is of no known kind")

    def _encode_fields(self, record: Any) -> dict[str, Any]:
        return {part.name: self.encode(getattr(record, part.name)) for part in fields(record) if part.init}

    def _parse_fields(self, values: dict[str, Any], package: str | None) -> dict[str, Any]:
        return {key: self.parse(item, package) for key, item in values.items()}

    def _encode_method(self, method: Any, methods: MethodTable) -> dict[str, Any]:
        name = methods.name_of(method)
        if name is None:
            raise InputError(f"{type(method).__name__} has no name to be stored under: give it one with osda.register.")
        settings, state = self.encode(method._export_settings()), self.encode(method._export_state())
        return {"name": name, "version": methods.state_version(name)[1], "settings": settings, "state": state}

    def _third_party_package(self, name: str) -> str | None:
        if not self.methods or name not in self.methods.methods():
            return None
        package: str = self.methods.method_class(name).__module__.partition(".")[0]
        return None if package in ("osda", "osda_adapters") else package

    def _build(self, value: Any) -> Any:
        match value := migrated(value):
            case list() | tuple():
                return type(value)(map(self._build, value))
            case dict():
                return {self._build(key): self._build(item) for key, item in value.items()}
            case np.ndarray() if value.dtype.kind == "O":
                return np.array(self._build(value.tolist()), dtype=object)
            case _ThirdPartyRecord():
                return value.cls(**self._build(value.fields))
            case Record(name=name):
                if name not in RECORDS:
                    raise InputError(f"it holds a {name!r}, which this version of osda does not know; upgrade osda")
                _check_version(value, RECORDS[name][1])
                return pkgutil.resolve_name(RECORDS[name][0])(**self._build(value.fields))
            case Method():
                return self._build_method(value)
        return value

    def _build_method(self, entry: Method) -> Any:
        # Only names: a path of the form module:Class would let a file choose what gets imported.
        if not self.methods or entry.name not in self.methods.methods():
            raise InputError(f"it holds the method {entry.name!r}, which is not installed or registered here")
        cls, (base, version) = self.methods.method_class(entry.name), self.methods.state_version(entry.name)
        entry = migrated(replace(entry, name=base))
        _check_version(entry, version)
        method = cls(**self._build(entry.settings))
        method._restore_state(self._build(entry.state))
        return method


def _check_version(entry: Record | Method, current: int) -> None:
    if entry.version > current:
        raise InputError(
            f"it holds version {entry.version} of {entry.name!r}, and this osda reads up to {current}; upgrade osda"
        )
    if entry.version != current:
        raise ValueError(f"version {entry.version} of {entry.name!r} has no migration")


def _third_party_class(name: str, package: str | None) -> type | None:
    """Only fitting may have imported it, so the package of its method is imported until it turns up."""
    for module in pkgutil.walk_packages(getattr(sys.modules.get(package or ""), "__path__", []), f"{package}."):
        if name in _THIRD_PARTY:
            break
        if not module.name.endswith(".__main__"):
            with suppress(ImportError):
                import_module(module.name)
    return _THIRD_PARTY.get(name)


def _add(store: dict[str, Any], value: Any) -> str:
    name = str(len(store))
    store[name] = value
    return name
