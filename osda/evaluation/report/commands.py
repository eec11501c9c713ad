"""The commands that carry a review into the next round, written out from the arguments of this run."""

import csv
import io
import json
import os
import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from osda.contract.registry import DEFAULT_METHOD
from osda.core.storage import run_folder

_NOT_REPEATED = ("source", "target", "out", "target_labels", "threshold", "force", "report")
_FOLDERS_WRITTEN = ("sort_into",)


class Blank(str):
    """A word that stands for a value, and so is never quoted."""

    def __repr__(self) -> str:
        return str(self)


@dataclass(frozen=True)
class Commands:
    """``arguments`` are those of ``osda.adapt``. If one is an object, such as a data frame, the commands are Python.

    Of an object only the name of its argument is shown, so the page holds no more than what the user typed.
    """

    arguments: Mapping[str, Any]

    @property
    def folder(self) -> Path:
        return Path(self.arguments.get("out", "run"))

    @property
    def given_files(self) -> list[Any]:
        given = self.arguments.get("target_labels")
        files = [] if given is None else list(given) if isinstance(given, list | tuple) else [given]
        return [os.fspath(file) if _is_path(file) else Blank("earlier_labels") for file in files]

    def adapt(self, labels: list[Any], threshold: str | None = None) -> str:
        """This run again into a new folder, with these files of labels."""
        options = self._options | {
            "threshold": Blank(threshold) if threshold else _literal("threshold", self.arguments.get("threshold")),
            "target_labels": labels[0] if len(labels) == 1 else labels or None,
            "out": _next_folder(self.folder),
        }
        options = {name: value for name, value in options.items() if value is not None}
        if self._needs_python or _holds_blank(labels):
            return _call("model = osda.adapt", *self._inputs, **options)
        source, target = self._inputs
        paths = [*(source if isinstance(source, list) else [source] if source else []), target]
        return _line("adapt", paths, [word for name, value in options.items() for word in _flag(name, value)])

    def evaluate(self, labels: str) -> str:
        paths = [str(self.folder), labels]
        return _call("osda.evaluate_run", *paths) if self._needs_python else _line("evaluate", paths, [])

    def predict(self, threshold: str) -> str:
        target = self._inputs[1]
        if self._needs_python:
            return _call("model.predict", target, threshold=Blank(threshold))
        options = ["--threshold", threshold, "--out", str(self.folder / "rethresholded.csv")]
        return _line("predict", [str(self.folder / run_folder.MODEL), target], options)

    @property
    def _inputs(self) -> tuple[Any, Any]:
        source, target = (self.arguments.get(name, Blank(name)) for name in ("source", "target"))
        is_typed = source is None or _is_path(source) or (isinstance(source, list) and all(map(_is_path, source)))
        return (
            _literal("source", source) if is_typed else Blank("source"),
            os.fspath(target) if _is_path(target) else Blank("target"),
        )

    @property
    def _options(self) -> dict[str, Any]:
        options = {
            name: _next_folder(Path(value)) if name in _FOLDERS_WRITTEN else _literal(name, value)
            for name, value in self.arguments.items()
            if name not in _NOT_REPEATED and value is not None and value is not False
        }
        return {name: value for name, value in options.items() if (name, value) != ("method", DEFAULT_METHOD)}

    @property
    def _needs_python(self) -> bool:
        options = self._options
        return _holds_blank([*self._inputs, *options.values()]) or not isinstance(options.get("classes", ""), str)


def _is_path(value: Any) -> bool:
    return isinstance(value, str | PathLike)


def _literal(name: str, value: Any) -> Any:
    """``value`` as plain lists, numbers and text or, if it is more than that, a blank with its ``name``."""

    def plain(part: Any) -> Any:
        return list(part) if isinstance(part, range) else part.item() if hasattr(part, "dtype") else os.fspath(part)

    try:
        return value if isinstance(value, Blank) else json.loads(json.dumps(value, default=plain))
    except (TypeError, ValueError, AttributeError):
        return Blank(name)


def _holds_blank(values: list[Any]) -> bool:
    return any(isinstance(value, Blank) for value in values)


def _next_folder(folder: Path) -> str:
    """``run`` is followed by ``run-round2``, or by the first round after it that has no folder yet."""
    if folder.name in ("", ".."):
        folder /= "run"
    earlier = re.fullmatch(r"(.*)-round([0-9]{1,6})", folder.name)
    stem, number = (earlier[1], int(earlier[2]) + 1) if earlier else (folder.name, 2)
    while os.path.lexists(following := folder.with_name(f"{stem}-round{number}")):
        number += 1
    return str(following)


def _flag(name: str, value: Any) -> list[str]:
    flag = f"--{name.replace('_', '-')}"
    if name == "settings":
        return [word for key, setting in value.items() for word in ("--set", f"{key}={_setting(setting)}")]
    if not isinstance(value, list):
        return [flag] if value is True else [flag, str(value)]
    if name == "target_labels":
        return [word for file in value for word in (flag, file)]
    line = io.StringIO()
    csv.writer(line).writerow(value)
    return [flag, line.getvalue().removesuffix("\r\n")]


def _setting(value: Any) -> str:
    """JSON, but a word that cannot be taken for anything else goes bare."""
    is_word = isinstance(value, str) and re.fullmatch(r"(?!true$|false$|null$)[a-z][\w-]*", value)
    return value if is_word else json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _line(command: str, paths: list[str], options: list[str]) -> str:
    paths = [f".{os.sep}{path}" if path.startswith("-") else path for path in paths]
    return " ".join(["osda", command, *map(_for_powershell if os.name == "nt" else shlex.quote, [*paths, *options])])


def _for_powershell(word: str) -> str:
    doubled = re.sub("['\u2018-\u201b]", r"\g<0>\g<0>", word)
    return word if re.fullmatch(r"[\w\\/:.-]+", word) else f"'{doubled}'"


def _call(function: str, /, *values: Any, **keywords: Any) -> str:
    return f"{function}({', '.join([*map(repr, values), *(f'{key}={value!r}' for key, value in keywords.items())])})"
