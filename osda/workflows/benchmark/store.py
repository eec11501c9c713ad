"""A benchmark's folder: a record of each run, and the tables and plots that its manifest lists."""

import io
import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from osda.core.arrays import Array
from osda.core.digests import text_digest
from osda.core.errors import InputError
from osda.core.storage.outputs import Outputs
from osda.workflows.benchmark.trial import Trial

FORMAT_VERSION = 1
_MANIFEST, _MARK = "benchmark.json", "osda_benchmark_format"


def record_name(trial: Trial) -> str:
    """Readable, and with a digest, because different names may look alike once made safe."""
    openness = "" if trial.openness is None else f"-open{trial.openness}"
    run = f"{trial.task}-split{trial.split}{openness}-seed{trial.seed}"
    parts = [re.sub(r"[^\w-]+", "-", part)[-80:] for part in (trial.protocol.name, trial.variant.name, run)]
    return f"runs/{'/'.join(parts)}-{text_digest(repr(trial.identity))[:8]}.json"


def answers_name(record_name: str) -> str:
    return f"{record_name.removesuffix('.json')}.npz"


class Store:
    def __init__(self, folder: Path, inputs: Iterable[object], force: bool) -> None:
        self.folder, self._outputs = folder, Outputs(folder, inputs, force)
        self._outputs.check_folder()
        manifest = self.read(_MANIFEST) or {}
        if manifest.get(_MARK, 0) > FORMAT_VERSION:
            raise InputError(f"{folder} was written by a newer osda. Upgrade osda, or choose another --out.")
        self.ours = set(manifest.get("files", []))

    def check(self, names: Iterable[str]) -> None:
        """Refuse, before any run is done, to replace those of these files that are not osda's as it wrote them."""
        names = [_MANIFEST, *names]
        self._outputs.claimed = self.ours | {name for name in names if self.read(name)}
        self._outputs.check(names)

    def read(self, name: str) -> dict[str, Any] | None:
        try:
            content = json.loads((self.folder / name).read_bytes())
        except (OSError, ValueError):
            return None
        return content if isinstance(content, dict) and _MARK in content else None

    def write_record(self, name: str, record: dict[str, Any]) -> None:
        text = json.dumps({_MARK: FORMAT_VERSION, **record}, indent=1, default=str)
        self._outputs.write(name, f"{text}\n".encode())

    def write_answers(self, name: str, answers: dict[str, Array]) -> None:
        buffer = io.BytesIO()
        np.savez_compressed(buffer, **answers)  # type: ignore[arg-type]
        self._outputs.write(answers_name(name), buffer.getvalue())

    def replace_summaries(self, files: dict[str, bytes]) -> None:
        """These tables and plots take the place of the earlier ones."""
        self.write_record(_MANIFEST, {"files": sorted(self.ours | files.keys())})
        for name, content in files.items():
            self._outputs.write(name, content)
        for stale in self.folder.iterdir():
            if stale.name in self.ours - files.keys():
                self._outputs.admit({stale.name: None})
                stale.unlink()
        self.ours = set(files)
        self.write_record(_MANIFEST, {"files": sorted(files)})
