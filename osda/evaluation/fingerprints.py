"""Digests of data and code, which tell whether a stored result still holds."""

import ast
import hashlib
import inspect
from collections.abc import Iterator
from importlib.util import find_spec, resolve_name
from pathlib import Path

from osda import registry
from osda.errors import InputError


def data_digest(path: Path) -> str:
    """Of a file's content, or of the names, sizes and dates of a folder's files."""
    if path.is_dir():
        from osda.data.folders import read_folder

        images = read_folder(path, "target")
        states = [(file.stat().st_size, file.stat().st_mtime_ns) for file in images.items.items]
        return text_digest(repr([images.ids.tolist(), states]))
    if not path.exists():
        raise InputError(f"{path} does not exist. Name the folder that holds the data with --data or OSDA_DATA.")
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def text_digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def code_digest(method: type, settings: list[object]) -> str:
    """Of a method's modules, all that they import from osda or their own package, and the methods that they name.

    Comments and layout do not count.
    """
    own = _read_module(method.__module__)
    texts = [node.value for node in ast.walk(own[0]) if isinstance(node, ast.Constant)] if own else []
    names = registry.methods()
    nested = [registry.method_class(text) for text in [*settings, *texts] if isinstance(text, str) and text in names]
    waiting = [base.__module__ for cls in (method, *nested) for base in cls.__mro__] + ["osda.evaluation.metrics"]
    packages = {"osda", "osda_adapters", *(cls.__module__.partition(".")[0] for cls in (method, *nested))}
    # The toolkit's front door and the registry lead to every method.
    seen = {"osda": "", "osda.registry": ""}
    while waiting:
        name = waiting.pop()
        if name not in seen and name.partition(".")[0] in packages and (module := _read_module(name)):
            seen[name] = ast.dump(module[0])
            waiting.extend(_imports(*module))
    if own is None:  # defined in a notebook or a script
        functions = [function for _, function in inspect.getmembers(method, inspect.isfunction)]
        seen["__main__"] = repr([(function.__code__.co_code, function.__code__.co_consts) for function in functions])
    return text_digest(repr(sorted(seen.items())))


def _read_module(name: str) -> tuple[ast.Module, str] | None:
    """A module's syntax tree and its package, found without importing it."""
    top, *rest = name.split(".")
    spec = None if top == "__main__" else find_spec(top)
    if spec is None:
        return None
    places = [Path(folder, *rest) for folder in spec.submodule_search_locations or []]
    files = [file for place in places for file in (place / "__init__.py", place.with_suffix(".py"))]
    for file in [Path(spec.origin)] if spec.origin and not rest else files:
        if file.suffix == ".py" and file.is_file():
            return ast.parse(file.read_bytes()), name if file.stem == "__init__" else name.rpartition(".")[0]
    return None


def _imports(tree: ast.Module, package: str) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (module, *(f"{module}.{alias.name}" for alias in node.names))
