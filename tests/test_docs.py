"""The ``python`` and ``sh`` blocks of the README, the first page and the guides, run as a reader would run them.

Each page has a test here, which makes any files that the page takes for granted, follows it, and checks the outcome.
"""

import re
import shlex
import subprocess
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest

import osda

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
SET_UP_COMMANDS = {"pip", "git", "make", "cd"}
SHELL_SYNTAX = re.compile(r"[|<>*$&;]")


@pytest.fixture
def follow(run_osda, capsys, tmp_path, monkeypatch):
    """Run a page's blocks in order in ``tmp_path``, and give what they printed and the Python names that they set."""
    monkeypatch.chdir(tmp_path)

    def run_command(line):
        words = shlex.split(line, comments=True)
        if not words or words[0] in SET_UP_COMMANDS:
            return ""
        if words[0] != "osda" or SHELL_SYNTAX.search(" ".join(words)):
            return subprocess.run(line, shell=True, check=True, stdout=subprocess.PIPE, text=True).stdout
        result = run_osda(*words[1:])
        assert result.code == 0, f"{line}\n{result.err}"
        return result.out

    def run_page(page):
        text, names, printed = (ROOT / page).read_text(encoding="utf-8"), {"__name__": "__main__"}, []
        for block in BLOCK.finditer(text):
            language, code = block.groups()
            if language == "sh":
                printed += map(run_command, code.replace("\\\n", " ").splitlines())
            else:
                lines_above = "\n" * text.count("\n", 0, block.start(2))  # so that a traceback points into the page
                exec(compile(lines_above + code, ROOT / page, "exec"), names)
                printed.append(capsys.readouterr().out)
        return SimpleNamespace(out="".join(printed), names=names)

    return run_page


def test_every_page_with_code_is_followed():
    manual = ROOT / "README.md", ROOT / "docs/index.md", *ROOT.glob("docs/guides/*.md")
    pages = [page for page in manual if BLOCK.search(page.read_text())]
    followed = re.findall(r'follow\("(.+?)"\)', Path(__file__).read_text())
    assert {page.relative_to(ROOT).as_posix() for page in pages} <= set(followed)


def test_blocks_run_in_order_and_a_failing_command_is_caught(follow, tmp_path, npz_files):
    page = tmp_path / "page.md"
    page.write_text(
        "```sh\npip install nothing\nosda adapt source.npz target.npz \\\n  --out run --no-report  # a remark\n"
        "head -n 1 run/predictions.csv\n```\n```text\nnot code\n```\n"
        "```python\nimport osda\nhos = osda.evaluate_run('run', 'target.npz').hos\nprint('done')\n```\n"
    )
    result = follow(page)
    assert result.names["hos"] > 0.9 and result.out.endswith("nearest_class,group\ndone\n")
    page.write_text("```sh\nosda evaluate run nowhere.csv\n```\n")
    with pytest.raises(AssertionError, match=r"nowhere\.csv does not exist"):
        follow(page)


@pytest.mark.filterwarnings("ignore:.*empty cell")
def test_the_guide_to_tables(follow, tmp_path):
    names = follow("docs/guides/tables.md").names
    assert osda.evaluate_run("run", "truth.csv").hos > 0.9
    assert "inlet_kpa" in (tmp_path / "run" / "report.html").read_text()
    assert osda.evaluate_run("named", "truth.csv").per_class_recall["cavitation"] > 0.9
    assert (names["answers"]["label"] == names["later"]["state"]).mean() > 0.9


@pytest.mark.skipif(find_spec("sentence_transformers") is None, reason="needs the text extra")
def test_the_guide_to_text(follow, tmp_path):
    names = follow("docs/guides/text.md").names
    assert osda.evaluate_run("run", "truth.csv").hos > 0.8
    assert names["routed"]["label"].tolist() == ["delivery", "login", "unknown"]
    unknown = names["chat"].query("label == 'unknown'")["message"]
    assert any(f">{message}</q>" in (tmp_path / "run" / "report.html").read_text() for message in unknown)


def test_the_guide_to_your_own_model(follow):
    names = follow("docs/guides/own-model.md").names
    scores = {
        run: osda.evaluate_run(run, "digits/truth.csv", report=False).hos
        for run in ("run", "with-source", "from-model")
    }
    assert min(scores.values()) > 0.7
    assert names["adapted"].labels == [*"012345", "unknown"]
    assert (names["names"] == names["answers"]["label"]).mean() > 0.98


def test_the_readme(follow, tmp_path):
    assert "of the target is new" in follow("README.md").out and (tmp_path / "run" / "report.html").exists()
    assert osda.evaluate_run("run", "osda-demo/truth.csv", report=False).hos > 0.7


def test_getting_started(follow, tmp_path):
    result = follow("docs/index.md")
    assert result.names["answers"]["label"].tolist() == pd.read_csv(tmp_path / "more.csv")["label"].tolist()
    assert result.names["method"].unknown_share_ == pytest.approx(0.4, abs=0.05)
    assert result.names["scores"].hos > 0.95


def test_the_page_on_adding_a_method(follow, monkeypatch, task):
    monkeypatch.setattr("osda.contract.registry._registered", {})
    follow("docs/guides/extending.md")
    predicted = osda.create("nearest-mean").fit(task.X, task.y).predict(task.X_target)
    assert osda.evaluate(task.y_true, predicted, known=set(task.y)).hos > 0.7
