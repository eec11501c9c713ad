import shlex
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import osda
from osda.evaluation.report import commands
from osda.evaluation.report.commands import Commands
from tests.evaluation.report.reading import read_report, section, text


def test_the_command_gives_adapt_the_same_arguments_again(run_osda, monkeypatch):
    calls = []
    monkeypatch.setattr(osda, "adapt", lambda source, target, **options: calls.append((source, target, options)))
    monkeypatch.setattr(sys.modules["osda.cli.adapt"], "_print_summary", lambda out: None)
    settings = {"a": "1", "b": "true", "c": "rbf", "d": [1, 2.5], "e": None, "f": "NaN", "g": 'x "y"'}
    options = {"method": "ati", "settings": settings, "known": ['a, "b"', "c"], "mean": [0.5, 0.4], "seed": 0}
    options |= {"finetune": True, "threshold": -0.25, "label_column": "-my label"}
    source, target = [Path("it's $HOME/a b"), Path("-x")], Path("`t`\n*.csv")
    line = Commands({"source": source, "target": target, "out": "run", "force": True, **options}).adapt(["a", "b"])

    words = subprocess.run(["sh", "-c", f"printf '%s\\0' {line}"], capture_output=True, text=True, check=True).stdout
    assert run_osda(*words.split("\0")[1:-1]).code == 0
    expected = options | {"out": Path("run-round2"), "target_labels": [Path("a"), Path("b")], "force": False}
    assert calls[0][:2] == (source, target) and {name: calls[0][2][name] for name in expected} == expected


def test_the_next_folders_are_new(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("may-5-round2").mkdir()
    lines = (Commands({"source": "s", "target": "t", "out": out}).adapt([]) for out in ("may-5", "a-round9", "."))
    assert [line.split()[-1] for line in lines] == ["may-5-round3", "a-round10", "run-round2"]
    assert "--sort-into sorted-round2" in Commands({"source": "s", "target": "t", "sort_into": "sorted"}).adapt([])


def test_objects_are_named_and_never_shown():
    secret = pd.DataFrame({"id": ["Ada"], "label": ["Bob"]})
    made = Commands({"source": secret, "target": ["Ada"], "out": "r", "target_labels": secret, "classes": ["a"]})
    assert made.adapt([*made.given_files, "l.csv"], "0.5") == (
        "model = osda.adapt(source, target, classes=['a'], threshold=0.5, "
        "target_labels=[earlier_labels, 'l.csv'], out='r-round2')"
    )
    assert made.evaluate("l.csv") == "osda.evaluate_run('r', 'l.csv')"


@pytest.mark.parametrize(("word", "quoted"), [(r"C:\data\a.csv", r"C:\data\a.csv"), ("it's $a&b", "'it''s $a&b'")])
def test_quoting_for_powershell(word, quoted):
    assert commands._for_powershell(word) == quoted


def test_without_scripts_the_commands_use_review_csv_and_the_earlier_labels(pumps, run_osda):
    truth = pumps()
    truth[:5].rename("label").to_csv("first.csv")
    osda.adapt("source.csv", "target.csv", label_column="state", target_labels="first.csv", out="run")
    review = pd.read_csv("run/review.csv")
    review.assign(label=truth[review["id"]].to_numpy()).to_csv("run/review.csv", index=False)
    for line in filter(None, map(text, section(read_report(Path("run")), "next").iter("pre"))):
        assert run_osda(*shlex.split(line)[1:]).code == 0
    assert len(osda.core.storage.run_folder.read_summary(Path("run-round2"))["target"]["labelled_ids"]) == 85


def test_without_scripts_the_page_names_the_review_that_this_run_wrote(pumps):
    truth = pumps()
    osda.adapt("source.csv", "target.csv", label_column="state", out="run", report=False)
    review = pd.read_csv("run/review.csv")
    review.assign(label=truth[review["id"]].to_numpy()).to_csv("run/review.csv", index=False)
    osda.adapt("source.csv", "target.csv", label_column="state", target_labels="run/review.csv", out="run")
    page = read_report(Path("run"))
    evaluate, adapt = filter(None, map(text, section(page, "next").iter("pre")))
    assert evaluate == "osda evaluate run run/review-2.csv"
    assert "--target-labels run/review.csv --target-labels run/review-2.csv" in adapt
    assert "rows of review-2.csv" in text(section(page, "audit"))
