import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import osda
from osda.core.storage.sorted_folder import SortedFolder


@pytest.fixture
def sort(tmp_path, monkeypatch):
    """Sorts files, each of which holds its own name, under the given labels."""
    monkeypatch.chdir(tmp_path)

    def sort(labels, force=False):
        files = [Path("in", name) for name in labels]
        for file in files:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(file.relative_to("in").as_posix())
        folder = SortedFolder(Path("out"), force)
        folder.check_apart([Path("in")])
        folder.check_files(files)
        folder.fill(files, list(labels), [(label,) for label in labels.values()])
        return {name: Path("out", name).read_text() for name in shown("out")}

    return sort


def shown(folder):
    return sorted(path.relative_to(folder).as_posix() for path in Path(folder).rglob("[!.]*") if path.is_file())


def test_files_of_one_name_do_not_collide_even_where_case_is_ignored(sort):
    names = ["a/x.png", "b/x.png", "c/X.png", "a__x.png", "y.png"]
    copies = sort(dict.fromkeys(names, "cat"))
    assert sorted(copies.values()) == sorted(names) and len(set(map(str.lower, copies))) == 5
    assert copies["cat/b__x.png"] == "b/x.png" and copies["cat/y.png"] == "y.png"


def test_any_label_gets_a_folder_of_its_own_inside(sort):
    labels = ["../x", "a/b", "a_b", "CON", "nul.txt", "..", "/etc", "C:\\x", "A", "a", "end.", "日" * 300]
    copies = sort({f"{row}.png": label for row, label in enumerate(labels)})
    folders = {original: name.partition("/")[0] for name, original in copies.items()}
    assert [folders[f"{row}.png"] for row in range(len(labels))] == [
        *("_._x", "a_b (2)", "a_b", "_CON", "_nul.txt", "__", "_etc", "C__x", "A", "a (2)", "end_", "日" * 60)
    ]
    assert sorted(path.name for path in Path().iterdir()) == ["in", "out"]


def test_a_link_in_the_folder_is_never_written_through(sort):
    Path("out").mkdir()
    Path("elsewhere").mkdir()
    Path("out/cat").symlink_to("../elsewhere")
    assert sort({"x.png": "cat"}) == {"cat (2)/x.png": "x.png"} and not shown("elsewhere")


def test_a_rerun_moves_its_own_copies_and_leaves_the_users_files(sort):
    sort({"x.png": "cat", "y.png": "ant", "z.png": "cat"})
    Path("out/dog").mkdir()
    Path("out/dog/x.png").write_text("mine")
    Path("out/cat/z.png").rename("out/dog/z.png")
    with pytest.warns(osda.OsdaWarning, match=r"2 file\(s\) that osda did not put there"):
        copies = sort(dict.fromkeys(["x.png", "y.png", "z.png"], "dog"))
    assert copies == {"dog/x.png": "mine", "dog/x (2).png": "x.png", "dog/y.png": "y.png", "dog/z.png": "z.png"}
    assert not Path("out/ant").exists()


def test_an_edited_copy_leaves_the_original_alone_and_is_never_lost(sort):
    sort({"x.png": "cat"})
    with Path("out/cat/x.png").open("a") as file:
        file.write(" edited")
    assert Path("in/x.png").read_text() == "x.png"
    with pytest.raises(osda.InputError, match="changed since osda wrote it"):
        sort({"x.png": "dog"})
    assert sort({"x.png": "dog"}, force=True) == {"dog/x.png": "x.png", "osda-kept-1/cat/x.png": "x.png edited"}


def test_a_copy_whose_original_is_gone_is_kept(sort):
    sort({"x.png": "cat", "y.png": "cat"})
    Path("in/x.png").unlink()
    assert sort({"z.png": "cat"}) == {"cat/z.png": "z.png", "osda-kept-1/cat/x.png": "x.png"}


@pytest.mark.filterwarnings("ignore::osda.OsdaWarning")
def test_adapt_and_predict_sort_by_label_and_group(image_folders, run_osda, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    before = shown("target")
    command = "adapt source target --backbone pixels --no-report --out run --sort-into run/sorted"
    assert run_osda(*command.split()).code == 0
    rows = pd.read_csv("run/predictions.csv", dtype=str).itertuples()
    expected = [f"{row.label}/{'' if pd.isna(row.group) else f'group-{row.group}/'}{row.id[4:]}" for row in rows]
    assert shown("run/sorted") == sorted(expected) and "unknown/group-0/ant00.png" in expected
    assert Path("run/sorted/cat/cat03.png").read_bytes() == Path("target/cat/cat03.png").read_bytes()
    Path("target/cat/cat00.png").write_bytes(b"broken")
    assert run_osda(*["predict", "run", "target", "--threshold", "1e9", "--sort-into", "run/sorted"]).code == 0
    assert not Path("run/sorted/unknown").exists() and len(list(Path("run/sorted").glob("???/*.png"))) == 59
    assert shown("target") == before


def test_what_cannot_be_sorted_is_refused_before_any_work(image_folders, npz_files, tmp_path, run_osda, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = osda.train("source", backbone="pixels")
    monkeypatch.setattr(type(model.encoder), "encode", None)
    for folder in ("target/sorted", "source/sorted", "."):
        assert "overlap" in run_osda("adapt", "source", "target", "--out", "run", "--sort-into", folder).err
    assert "holds arrays" in run_osda("adapt", *npz_files, "--out", "run", "--sort-into", "out").err
    with pytest.raises(osda.InputError, match="holds the input"):
        model.predict(["target/cat/cat00.png"], sort_into="target")
    with pytest.raises(osda.InputError, match="its images within itself"):
        model.predict(np.zeros((2, 16, 16), np.uint8), sort_into="out")
    monkeypatch.setattr(shutil, "disk_usage", lambda path: pd.Series({"free": 10}))
    with pytest.raises(osda.InputError, match="The copies need"):
        model.predict("target", sort_into="out")
    assert not Path("out").exists() and not Path("run").exists()
