import json
import pickle
import zipfile

import numpy as np
import pytest

import osda
from osda.storage.model_file import read_model_file, write_model_file


def test_plain_values_come_back_unchanged(tmp_path):
    plain = {"a": [1, 2.5, None, ("x", float("inf"))], 3: {"array": "0"}}
    write_model_file(tmp_path / "m", {"plain": plain, "labels": np.array([1, "new"], dtype=object)})
    content = read_model_file(tmp_path / "m")
    assert content["plain"] == plain
    assert content["labels"].tolist() == [1, "new"]


@pytest.fixture
def model_file(task, tmp_path):
    osda.adapt((task.X, task.y), task.X_target).save(tmp_path / "model.osda")
    return tmp_path / "model.osda"


def rewrite_manifest(path, change):
    with zipfile.ZipFile(path) as archive:
        entries = {name: archive.read(name) for name in archive.namelist()}
    manifest = json.loads(entries["model.json"])
    change(manifest)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in (entries | {"model.json": json.dumps(manifest)}).items():
            archive.writestr(name, content)


def test_a_newer_format_is_refused(model_file):
    rewrite_manifest(model_file, lambda manifest: manifest.update(format_version=99))
    with pytest.raises(osda.InputError, match="newer osda"):
        osda.load(model_file)


def test_a_file_cannot_name_a_module_to_import(model_file):
    rewrite_manifest(model_file, lambda manifest: manifest["content"]["method"]["method"].update(name="this:s"))
    with pytest.raises(osda.InputError, match="not installed or registered"):
        osda.load(model_file)


@pytest.mark.parametrize("damage", [lambda content: content[:-40], lambda content: pickle.dumps({"a": 1})])
def test_a_truncated_file_or_a_pickle_is_refused(model_file, damage):
    model_file.write_bytes(damage(model_file.read_bytes()))
    with pytest.raises(osda.InputError, match="damaged, or is not an osda model"):
        osda.load(model_file)
