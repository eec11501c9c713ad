from pathlib import Path

import pytest

import osda
from osda.storage.run_folder import read_summary, writing_run


def write(folder, text, names=("predictions.csv", "model.osda")):
    with writing_run(folder, {"text": text}) as draft:
        for name in names:
            (draft / name).write_text(text)


def test_a_new_run_replaces_all_of_the_old_one_and_nothing_else(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    write(tmp_path, "old", ["predictions.csv", "model.osda", "report.html"])
    write(tmp_path, "new")
    assert {path.name for path in tmp_path.iterdir()} == {"notes.txt", "predictions.csv", "model.osda", "summary.json"}
    assert [(tmp_path / name).read_text() for name in ("notes.txt", "model.osda")] == ["mine", "new"]


@pytest.mark.parametrize("name", ["summary.json", "predictions.csv"])
def test_someone_elses_file_of_the_same_name_is_not_replaced(tmp_path, name):
    (tmp_path / name).write_text("{}")
    with pytest.raises(osda.InputError, match=name):
        write(tmp_path, "new")
    assert (tmp_path / name).read_text() == "{}"


def test_a_failure_while_writing_leaves_the_earlier_run(tmp_path):
    write(tmp_path, "old")
    with pytest.raises(FileNotFoundError):
        write(tmp_path, "new", ["predictions.csv", "no/such/folder"])
    assert (tmp_path / "predictions.csv").read_text() == read_summary(tmp_path)["text"] == "old"


def test_a_move_that_was_cut_short_is_completed_by_the_next_reader(tmp_path, monkeypatch):
    write(tmp_path, "old")
    replace = Path.replace

    def interrupt_at_the_model(path, to):
        if path.name == "model.osda":
            raise KeyboardInterrupt
        return replace(path, to)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", interrupt_at_the_model)
        write(tmp_path, "new")
    assert read_summary(tmp_path)["text"] == (tmp_path / "model.osda").read_text() == "new"
