import os
import shutil
from pathlib import Path

import numpy as np
import pytest

import osda
from osda.core.storage.outputs import RECEIPTS, OutputFile
from osda.core.storage.run_folder import read_summary

RELEASED = Path(__file__).parents[2] / "storage" / "format-1"
ADAPT = "adapt source.npz target.npz --method softmax --out run"
JOBS = {
    "train source.npz --out new.osda": ["new.osda"],
    "predict m.osda target.npz --out p.csv": ["p.csv"],
    "embed images.npz --backbone pixels --out e.npz": ["e.npz"],
    "export m.osda --out m.onnx": ["m.onnx"],
    ADAPT: [f"run/{name}" for name in ("predictions.csv", "model.osda", "report.html", "summary.json")],
    "benchmark c.yaml --data . --no-plots --out b": ["b/results.csv", "b/results.md", "b/benchmark.json"],
}


@pytest.fixture
def run(run_osda, npz_files, tmp_path, monkeypatch):
    """Runs a command line in a folder that holds the inputs of every job."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_STATE_HOME", os.environ["OSDA_CACHE"])
    osda.train("source.npz", out="m.osda")
    np.savez("images.npz", X=np.random.default_rng(0).integers(256, size=(4, 8, 8), dtype=np.uint8))
    protocol = "{name: p, tasks: [source>target], data: '{domain}.npz', known: [ant, bee]}"
    Path("c.yaml").write_text(f"{{seeds: [0], methods: [softmax], protocols: [{protocol}]}}")
    return lambda command: run_osda(*command.split())


def contents(folder="."):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def edit(path):
    with Path(path).open("ab") as file:
        file.write(b" ")
    return Path(path).read_bytes()


def write(path, content, **options):
    output = OutputFile(path, [".csv"], **options)
    output.check_file()
    output.write(output.name, content)


@pytest.mark.parametrize("command", JOBS, ids=lambda command: command.split()[0])
def test_a_rerun_works_until_an_output_is_edited_and_then_needs_force(run, command):
    assert run(command).code == run(command).code == 0
    for name in JOBS[command]:
        edited, before = edit(name), contents()
        refused = run(command)
        assert refused.code == 2 and name in refused.err and contents() == before
        assert run(f"{command} --force").code == 0 and Path(name).read_bytes() != edited
    assert not list(Path().rglob("osda-kept-*"))


@pytest.mark.parametrize("command", JOBS, ids=lambda command: command.split()[0])
def test_someone_elses_file_is_refused(run, command):
    path = Path(JOBS[command][0])
    path.parent.mkdir(exist_ok=True)
    path.write_text("mine")
    refused = run(command)
    assert refused.code == 2 and path.name in refused.err and path.read_text() == "mine"


def test_save_follows_the_rule(run):
    model = osda.load("m.osda")
    model.save("m.osda")
    edit("m.osda")
    with pytest.raises(osda.InputError, match=r"m\.osda"):
        model.save("m.osda")
    model.save("m.osda", force=True)
    with pytest.raises(osda.InputError, match=r"should end in \.osda"):
        model.save("m.pkl")


@pytest.mark.parametrize(
    "command",
    [
        *(f"predict m.osda target.npz --out out.{suffix}" for suffix in ("csv.gz", "xls", "npz", "json")),
        "train source.npz --out out.pt",
        "embed images.npz --out out.npy",
        "export m.osda --out out.pt",
        "adapt source.npz target.npz --out out.csv",
        "benchmark c.yaml --data . --out out.xlsx",
        "demo --out out.html",
    ],
)
def test_a_name_of_another_format_is_refused_even_with_force(run, command):
    refused = run(f"{command} --force")
    assert refused.code == 2 and "end in" in refused.err and not list(Path().glob("out.*"))


@pytest.mark.parametrize("spelling", ["a.csv", "soft.csv", "hard.csv", "absent/../a.csv", "~/a.csv"])
def test_an_input_is_known_by_any_name_and_force_keeps_a_copy_of_it(spelling, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    write("a.csv", b"old")
    Path("soft.csv").symlink_to("a.csv")
    os.link("a.csv", "hard.csv")
    out, given = ("a.csv", spelling) if "~" in spelling else (spelling, "a.csv")
    with pytest.raises(osda.InputError, match="also an input"):
        write(out, b"new", inputs=[[(np.ones(3), given)]])
    write(out, b"new", inputs=[given], force=True)
    assert list(contents("osda-kept-1").values()) == [b"old"] and Path(out).resolve().read_bytes() == b"new"


def test_a_run_does_not_replace_the_model_or_the_labels_that_it_reads(run):
    osda.adapt("m.osda", "target.npz", out="run", method="softmax", report=False)
    for source in ("run", ["run/model.osda"], osda.load("run")):
        with pytest.raises(osda.InputError, match=r"model\.osda is also an input"):
            osda.adapt(source, "target.npz", out="run")
    assert "predictions.csv is also an input" in run(f"{ADAPT} --target-labels run/predictions.csv").err


def test_a_lone_file_has_nothing_beside_it_and_may_move_but_is_refused_once_its_receipt_is_gone(tmp_path, monkeypatch):
    write(tmp_path / "first" / "a.csv", b"1")
    moved = (tmp_path / "first").rename(tmp_path / "moved")
    monkeypatch.setenv("OSDA_CACHE", str(tmp_path / "another cache"))
    write(moved / "a.csv", b"2")
    assert contents(moved) == {moved / "a.csv": b"2"}
    shutil.copy(moved / "a.csv", moved / "keep.csv")
    with pytest.raises(osda.InputError, match=r"keep\.csv"):
        write(moved / "keep.csv", b"3")
    monkeypatch.delenv("OSDA_CACHE")
    monkeypatch.setenv("XDG_STATE_HOME", str(moved / "a.csv"))  # a file, so no receipt can be read or kept
    with pytest.raises(osda.InputError, match="not on record"):
        write(moved / "a.csv", b"3")
    with pytest.warns(osda.OsdaWarning, match="will need --force"):
        write(moved / "b.csv", b"3")
    monkeypatch.setenv("OSDA_CACHE", str(tmp_path / "cache"))
    write(moved / "c.csv", b"3")
    write(moved / "c.csv", b"4")


def test_an_empty_file_is_replaced_and_an_edit_during_the_work_is_kept(tmp_path):
    (path := tmp_path / "a.csv").touch()
    output = OutputFile(path, [".csv"])
    output.check_file()
    path.write_text("mine")
    output.write(output.name, b"new")
    assert contents(tmp_path) == {path: b"new", tmp_path / "osda-kept-1" / "a.csv": b"mine"}


def test_a_scored_run_is_replaced_on_another_computer(run, monkeypatch, tmp_path):
    assert run(ADAPT).code == run("evaluate run target.npz").code == 0
    shutil.copytree("run", "run-copy")
    for variable in ("OSDA_CACHE", "XDG_STATE_HOME"):
        monkeypatch.setenv(variable, str(tmp_path / "elsewhere"))
    assert run(f"{ADAPT}-copy --no-report").code == 0
    assert sorted(path.name for path in Path("run-copy").glob("[!.]*")) == read_summary(Path("run-copy"))["files"]


def test_an_edited_report_is_neither_scored_nor_deleted(run):
    run(ADAPT)
    edited = edit("run/report.html")
    assert "report.html" in run(f"{ADAPT} --no-report").err and "--no-report" in run("evaluate run target.npz").err
    assert run("evaluate run target.npz --no-report").code == 0 and Path("run/report.html").read_bytes() == edited
    assert run("evaluate run target.npz --force").code == 0 and b"OSCR" in Path("run/report.html").read_bytes()


@pytest.mark.parametrize("scored_first", [False, True])
def test_a_run_of_the_first_release_is_copied_once_and_replaced(run, scored_first):
    shutil.copytree(RELEASED / "run", "run")
    edit("run/predictions.csv")
    before = set(contents("run").values())
    if scored_first:
        osda.evaluate_run("run", RELEASED / "target.csv")
    assert "osda-kept-" in run(f"{ADAPT} --no-report").err and run(f"{ADAPT} --threshold 0.9").code == 0
    assert sorted(path.read_bytes() for path in Path("run").glob("osda-kept-*/*")) == sorted(before)


def test_a_benchmark_without_receipts_is_copied_and_replaced(run):
    command = "benchmark c.yaml --data . --no-plots --out b"
    run(command)
    Path("b", RECEIPTS).unlink()
    edited = edit("b/results.md")
    assert run(command).code == 0
    assert contents("b/osda-kept-1") == {Path("b/osda-kept-1/results.md"): edited}
