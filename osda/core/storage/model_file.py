"""The ``model.osda`` format: a zip of one JSON tree, ``.npy`` arrays and, for networks, safetensors."""

import json
import zipfile
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from osda.core.errors import InputError
from osda.core.storage.atomic import replacing
from osda.core.storage.state import MethodTable, Payload
from osda.core.version import __version__

FORMAT_VERSION = 3

_MANIFEST, _WEIGHTS, _ARRAYS = "model.json", "weights.safetensors", "arrays/"


def write_model_file(path: Path, content: dict[str, Any], methods: MethodTable | None = None) -> None:
    with replacing(path) as file:
        write_model(file, content, methods)


def write_model(file: BinaryIO, content: dict[str, Any], methods: MethodTable | None) -> None:
    payload = Payload(methods)
    tree = {name: payload.encode(value) for name, value in content.items()}
    manifest = {"format_version": FORMAT_VERSION, "osda_version": __version__, "content": tree}
    with zipfile.ZipFile(file, "w") as archive:
        # A bare ZipInfo has a fixed date, so the same model gives the same bytes.
        archive.writestr(zipfile.ZipInfo(_MANIFEST), json.dumps(manifest), zipfile.ZIP_DEFLATED)
        for name, array in payload.arrays.items():
            with archive.open(zipfile.ZipInfo(f"{_ARRAYS}{name}.npy"), "w", force_zip64=True) as entry:
                np.save(entry, array, allow_pickle=False)
        if payload.tensors:
            from safetensors.torch import save

            archive.writestr(zipfile.ZipInfo(_WEIGHTS), save(payload.tensors))


def read_model_file(path: Path, methods: MethodTable | None = None) -> dict[str, Any]:
    if not path.is_file():
        raise InputError(f"{path}: there is no such model file. `osda adapt` writes one as model.osda in its --out.")
    try:
        with zipfile.ZipFile(path) as archive:
            manifest = json.loads(archive.read(_MANIFEST))
            if manifest["format_version"] > FORMAT_VERSION:
                raise InputError(f"it was written by a newer osda ({manifest['osda_version']}); upgrade osda")
            payload = _read_payload(archive, methods)
        return {name: payload.decode(tree) for name, tree in manifest["content"].items()}
    except InputError as error:
        raise InputError(f"{path} cannot be opened: {error}.") from error
    except Exception as error:  # damage can surface as any error of zip, JSON, NumPy or a constructor
        raise InputError(f"{path} is damaged, or is not an osda model file ({error}).") from error


def _read_payload(archive: zipfile.ZipFile, methods: MethodTable | None) -> Payload:
    payload = Payload(methods)
    for name in archive.namelist():
        if name.startswith(_ARRAYS):
            with archive.open(name) as entry:
                payload.arrays[Path(name).stem] = np.lib.format.read_array(entry, allow_pickle=False)
                if entry.read(1):  # the checksum is compared only once an entry has been read to its end
                    raise ValueError(f"{name} is longer than its array")
        elif name == _WEIGHTS:
            from safetensors.torch import load

            payload.tensors = load(archive.read(name))
    return payload
