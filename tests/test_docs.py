"""The ``python`` and ``sh`` blocks of the README, the first page and the guides, run as a reader would run them.

Each page has a test here, which makes any files that the page takes for granted, follows it, and checks the outcome.
"""

import json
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
        return result.err + result.out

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


def answers_in(file):
    return pd.read_csv(file, dtype=str).set_index("id")["label"]


def accuracy(answers, truth):
    return (answers == truth.astype(str)[answers.index]).mean()


def summary_of(run):
    return json.loads(Path(run, "summary.json").read_text())


def untaught(run):
    """The answers for the items that the reader did not label."""
    return answers_in(f"{run}/predictions.csv").drop(summary_of("named")["target"]["labelled_ids"])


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


def test_the_guide_to_tables(follow, tmp_path):
    result = follow("docs/guides/tables.md")
    january, february = (result.names[month].set_index("id")["state"] for month in ("january", "february"))
    assert summary_of("run")["trust"]["level"] == "high" and "90% interval" in result.out
    assert "inlet_kpa" in (tmp_path / "run" / "report.html").read_text()
    assert accuracy(untaught("run"), january.replace("cavitation", "unknown")) > 0.95
    assert accuracy(untaught("named"), january) > 0.95

    mine, joined = pd.read_csv("january.csv"), pd.read_csv("named/predictions-joined.csv")
    pd.testing.assert_frame_equal(joined[mine.columns], mine)
    assert joined["osda_label"].tolist() == answers_in("named/predictions.csv").tolist()

    assert re.search("february.csv: it has drifted .* unknown share has jumped", result.out)
    before, after = pd.read_excel("february.xlsx", index_col="id")["osda_label"], answers_in("next/predictions.csv")
    expected = february.replace("seal leak", "unknown")
    assert accuracy(after, expected) > max(0.95, accuracy(before, expected))
    assert (after[february == "cavitation"] == "cavitation").mean() > 0.9
    assert [batch["name"] for batch in summary_of("next")["batches"]] == ["january.csv", "february.csv"]


@pytest.mark.skipif(find_spec("sentence_transformers") is None, reason="needs the text extra")
def test_the_guide_to_text(follow, tmp_path):
    with pytest.warns(osda.DriftWarning, match="unknown share has jumped"):
        names = follow("docs/guides/text.md").names
    chat, later = (names[table]["intent"].rename(index=str) for table in ("chat", "later"))
    assert osda.evaluate(chat, answers_in("run/predictions.csv"), known=list(names["FORM"])).hos > 0.8
    assert accuracy(untaught("named"), chat) > max(0.9, accuracy(untaught("run"), chat))
    joined = pd.read_csv("named/predictions-joined.csv")
    assert joined["message"].tolist() == names["chat"]["message"].tolist()
    assert any(f">{message}</q>" in (tmp_path / "run" / "report.html").read_text() for message in joined["message"])

    expected = later.replace("shops", "unknown")
    assert accuracy(names["routed"]["osda_label"].rename(index=str), expected) > 0.8
    assert accuracy(answers_in("next/predictions.csv"), expected) > 0.8
    assert sorted(summary_of("next")["known_classes"]) == sorted(names["CHAT"])


@pytest.mark.filterwarnings("ignore:digits.onnx has learned from your labels")
def test_the_guide_to_your_own_model(follow):
    with pytest.warns(osda.DriftWarning):
        names = follow("docs/guides/own-model.md").names
    scores = {
        run: osda.evaluate_run(run, "digits/truth.csv", report=False) for run in ("run", "with-source", "from-model")
    }
    assert min(score.hos for score in scores.values()) > 0.7
    truth = names["truth"]
    assert names["audit"].accuracy == pytest.approx(scores["run"].all, abs=0.15)
    assert accuracy(untaught("named"), truth) > max(0.8, accuracy(untaught("run"), truth))
    assert names["adapted"].labels == [*"0123456789", "unknown"]
    assert (names["names"] == names["answers"]["label"]).mean() > 0.98
    assert len(list(Path("sorted/7").iterdir())) == (names["answers"]["label"] == "7").sum()

    before, after = ((names[each]["label"] == truth[::3].to_numpy()).mean() for each in ("before", "after"))
    assert after > max(0.8, before)
    assert osda.evaluate(truth.astype(int), names["from_forest"]["label"], known=range(6)).hos > 0.7


def test_the_readme(follow, tmp_path):
    assert "of the target is new" in follow("README.md").out and (tmp_path / "run" / "report.html").exists()
    assert osda.evaluate_run("run", "osda-demo/truth.csv", report=False).hos > 0.7


def test_getting_started(follow, tmp_path):
    result = follow("docs/index.md")
    truth = result.names["truth"]
    assert "Trust: " in result.out and "From 60 audit rows" in result.out
    first, taught = untaught("run"), untaught("named")
    was_known = truth[first.index] < 6
    assert accuracy(taught[was_known], truth) > accuracy(first[was_known], truth) + 0.03
    assert accuracy(taught[~was_known], truth) > 0.8
    sevens = [file.name for file in (tmp_path / "sorted/7").iterdir()]
    assert len(sevens) > 150 and (truth[sevens] == 7).mean() > 0.85

    assert "askew: it has drifted" in result.out
    before, after = answers_in("askew.csv"), answers_in("next/predictions.csv")
    assert accuracy(after, truth) > max(0.75, accuracy(before, truth) + 0.1)
    assert accuracy(after[truth[after.index] == 7], truth) > 0.7
    assert result.names["answers"]["label"].tolist() == after.tolist()
    assert result.names["method"].unknown_share_ == pytest.approx(0.4, abs=0.05)
    assert result.names["scores"].hos > 0.95


def test_the_guide_to_choosing(follow):
    names = follow("docs/guides/choosing.md").names
    task, methods = names["task"], [osda.create("osnn"), *names["candidates"][1:]]
    answers = [method.fit_decide(task.X, task.y, task.X_target).label for method in methods]
    *each, chosen = (osda.evaluate(task.y_true, labels, set(task.y)).hos for labels in (*answers, names["labels"]))
    assert chosen == max(each) > min(each)


def test_the_page_on_adding_a_method(follow, monkeypatch, task):
    monkeypatch.setattr("osda.contract.registry._registered", {})
    follow("docs/guides/extending.md")
    predicted = osda.create("nearest-mean").fit(task.X, task.y).predict(task.X_target)
    assert osda.evaluate(task.y_true, predicted, known=set(task.y)).hos > 0.7
