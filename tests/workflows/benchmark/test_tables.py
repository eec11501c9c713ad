import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

import osda
from osda.workflows.benchmark.tables.comparison import holm

pytestmark = pytest.mark.filterwarnings("ignore::osda.OsdaWarning")
TASKS = [f"s>t{number}" for number in range(7)]


def runs_of(method, scores, **columns):
    """``scores`` has a row per task and a column per seed, in percent."""
    places = [(TASKS[task], seed, score / 100) for (task, seed), score in np.ndenumerate(np.array(scores, float))]
    runs = pd.DataFrame(places, columns=["task", "seed", "score"])
    return runs.assign(**{"protocol": "p", "method": method, "split": 0, "openness": None, **columns})


@pytest.fixture
def stored(tmp_path):
    def store(*parts, name="results"):
        (tmp_path / name).mkdir()
        pd.concat(parts).to_csv(tmp_path / name / "runs.csv", index=False)
        return tmp_path / name

    return store


def test_a_table_worked_by_hand_in_three_formats(stored, run_osda):
    folder = stored(runs_of("a", [[80, 84], [60, 60]]), runs_of("b", [[70, 72], [59, 61]]))
    result = run_osda("table", folder, "--against", "b")
    assert result.code == 0 and "71.0 ± 1.4" in result.out and "too few" in result.err
    assert (folder / "tables/p.md").read_text().splitlines()[2:] == [
        "| Method | s>t0 | s>t1 | Mean | Rank | Difference | p |",
        "| --- | --: | --: | --: | --: | --: | --: |",
        "| a | **82.0** ± 2.8 | **60.0** ± 0.0 | **71.0** ± 1.4 | **1.25** | +5.5 | 1.000 |",
        "| b | 71.0 ± 1.4 | **60.0** ± 1.4 | 65.5 ± 1.4 | 1.75 |  |  |",
    ]
    assert r"b & 71.0\,{\scriptsize$\pm$1.4} & \textbf{60.0}" in (folder / "tables/p.tex").read_text()
    row = pd.read_csv(folder / "tables/p.csv").iloc[0]
    assert row[["s>t0", "s>t0 std", "Mean", "Rank", "Difference"]].tolist() == [82, 2.8284, 71, 1.25, 5.5]


def test_the_test_pairs_tasks_not_seeds_and_is_corrected(stored):
    """Seven wins have a chance of 2 in 128, and with the smallest of them lost it is 4 in 128."""
    base, gains = np.arange(10, 80, 10)[:, None] + np.zeros(20), np.arange(1, 8)[:, None]
    others = {"wins": base + gains, "nearly": base + np.where(gains > 1, gains, -1), "same": base}
    folder = stored(runs_of("base", base), *(runs_of(name, scores) for name, scores in others.items()))
    assert osda.table(folder, against="base")[0].overall["p"][1:].tolist() == pytest.approx([6 / 128, 8 / 128, 1])
    assert osda.table(folder, against="base", methods=["wins", "base"])[0].overall["p"].iloc[0] == 2 / 128
    assert holm(np.array([0.04, 0.01, 0.03])) == pytest.approx([0.06, 0.03, 0.06])


@pytest.mark.parametrize("lacks", ["a row", "a score"])
def test_a_missing_run_never_flatters(stored, lacks):
    lucky = runs_of("lucky", [[99, 99], [99, np.nan]])
    folder = stored(lucky.dropna(subset="score") if lacks == "a row" else lucky, runs_of("whole", [[50, 50], [9, 9]]))
    with pytest.warns(osda.OsdaWarning, match="runs of 'lucky'"):
        osda.table(folder, against="whole")
    assert (folder / "tables/p.md").read_text().splitlines()[4:] == [
        "| lucky | **99.0** ± 0.0 | n/a | n/a | 1.50 |  |  |",
        "| whole | 50.0 ± 0.0 | **9.0** ± 0.0 | **29.5** ± 0.0 | **1.50** |  |  |",
    ]


def test_a_task_that_every_method_failed_stays_in_the_table(stored):
    (table,) = osda.table(stored(runs_of("a", [[90], [np.nan]]), runs_of("b", [[80], [np.nan]])), against="a")
    assert table.cells.shape == (2, 2) and table.overall[["mean", "p"]].isna().all(axis=None)


def test_lower_errors_win_and_runs_that_define_no_value_do_not_count(stored):
    errors = {"a": [0.1, np.nan], "b": [0.2, np.nan]}
    folder = stored(*(runs_of(name, [[50], [50]], fpr95=values) for name, values in errors.items()))
    osda.table(folder, metric="fpr95")
    assert "| a | **10.0** | **10.0** | **1.00** |" in (folder / "tables/p.md").read_text()


def test_sets_weigh_the_same_and_are_the_pairs(stored):
    episodes = {"set": ["big", "big", "big", "small"], "regime": ["half", "half", "few", "few"], "split": [0, 1, 0, 0]}
    (table,) = osda.table(stored(runs_of("a", [[90], [80], [70], [20]], **episodes)))
    assert table.cells.loc["a"].to_dict() == pytest.approx({"big": 0.8, "small": 0.2})
    assert table.overall["mean"].item() == pytest.approx(0.5) and table.n_tasks == 2


def test_a_sweep_has_a_column_per_openness_and_a_vector_figure(stored):
    sweep = [runs_of("a$", [[score, score + 2], [50, 50]], openness=share) for share, score in ((0.5, 70), (0, 90))]
    (table,) = osda.table(folder := stored(*sweep))
    assert table.cells.loc["a$"].to_dict() == pytest.approx({0: 0.705, 0.5: 0.605}) and table.n_tasks == 2
    assert "| Method | 0% | 50% | Mean |" in (folder / "tables/p.md").read_text()
    figure = (folder / "tables/p.pdf").read_bytes()
    assert figure.startswith(b"%PDF") and b"/Subtype /Image" not in figure and b"/Type3" not in figure


def test_folders_join_but_no_run_counts_twice(stored):
    first, second = stored(runs_of("NA", [[80]])), stored(runs_of("007", [[70]]), name="more")
    assert osda.table([first, second])[0].overall["rank"].to_dict() == {"NA": 1, "007": 2}
    with pytest.raises(osda.InputError, match="NA has the same run twice"):
        osda.table([first, first])


def test_protocols_with_like_names_get_their_own_files(stored):
    osda.table(folder := stored(*(runs_of("a", [[80]], protocol=name) for name in ("A/b", "a b"))))
    assert sorted(path.name for path in folder.glob("tables/*.tex")) == ["a-b-2.tex", "a-b.tex"]


@pytest.fixture
def odd_names(stored):
    names = ["=SUM(A1)", "[x] a_b & 5% \\input{f} #1 $2 ^~ --", "<b>*c*|_d_"]
    osda.table(folder := stored(*(runs_of(name, [[80]], task="é_1>50%", protocol="p\n\\q") for name in names)))
    return folder / "tables" / "p-q"


def test_names_stay_text(odd_names):
    assert "\n'=SUM(A1)," in odd_names.with_suffix(".csv").read_text(encoding="utf-8")
    assert r"| \<b>\*c\*\|\_d\_ |" in odd_names.with_suffix(".md").read_text(encoding="utf-8")
    latex = odd_names.with_suffix(".tex").read_text(encoding="utf-8")
    assert r"{[}x] a\_b \& 5\% \textbackslash{}input\{f\} \#1 \$2 \textasciicircum{}\textasciitilde{} -{}- &" in latex
    assert latex.splitlines()[1].startswith(r"\begin{tabular}")


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
def test_the_latex_compiles(odd_names):
    page = r"\documentclass{article}\usepackage{booktabs}\begin{document}\input{p-q}\end{document}"
    subprocess.run(["pdflatex", "-halt-on-error", "-jobname=page", page], cwd=odd_names.parent, check=True, input=b"")
    assert odd_names.with_name("page.pdf").read_bytes().startswith(b"%PDF")


def test_an_edited_table_is_not_replaced(stored, run_osda):
    osda.table(folder := stored(runs_of("a", [[80]])))
    (folder / "tables/p.tex").write_text("mine")
    assert run_osda("table", folder).code == 2 and (folder / "tables/p.tex").read_text() == "mine"
    assert run_osda("table", folder, "--force").code == 0


@pytest.mark.parametrize(
    ("options", "content", "message"),
    [
        (["--against", "alpah"], None, "Did you mean 'alpha'?"),
        (["--metric", "h3"], None, "List h3 among the config's metrics"),
        (["--protocol", "q"], None, "There is no protocol 'q'"),
        (["elsewhere"], None, "elsewhere has no runs.csv"),
        ([], "method,score\nalpha,high\n", "is not as osda wrote it"),
        ([], "method;score\nalpha;0,5\n", "lacks the columns"),
    ],
)
def test_a_mistake_is_named(stored, run_osda, options, content, message):
    folder = stored(runs_of("alpha", [[80]]))
    if content:
        (folder / "runs.csv").write_text(content)
    result = run_osda("table", folder, *options)
    assert result.code == 2 and message in result.err and not (folder / "tables").exists()
