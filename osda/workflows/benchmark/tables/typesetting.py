"""A comparison as LaTeX, Markdown, CSV and plain text, in percent."""

import io
import re
from collections.abc import Callable
from typing import Any, NamedTuple

import pandas as pd

from osda.data.writing.delimited import write_delimited
from osda.workflows.benchmark.config import METRICS
from osda.workflows.benchmark.markup import latex_text, markdown_rows, markdown_text
from osda.workflows.benchmark.tables.comparison import LOWER_IS_BETTER, Comparison

MISSING = "n/a"


class _Style(NamedTuple):
    """``text`` escapes a name. The others are templates."""

    text: Callable[[str], str]
    bold: str = "{}"
    spread: str = "{} ± {}"
    signed: str = "{}"


_LATEX = _Style(latex_text, r"\textbf{{{}}}", r"{}\,{{\scriptsize$\pm${}}}", "${}$")
_MARKDOWN = _Style(markdown_text, "**{}**")


def plain_rows(comparison: Comparison) -> list[list[str]]:
    return _rows(comparison, _Style(str))


def markdown(comparison: Comparison) -> str:
    rows = _rows(comparison, _MARKDOWN)
    return f"{markdown_text(caption(comparison))}\n\n{markdown_rows(rows, 1)}\n"


def latex(comparison: Comparison) -> str:
    """A ``tabular`` that needs only booktabs, under a comment that holds its caption."""
    header, *body = _rows(comparison, _LATEX)
    if not comparison.is_sweep:
        for place, name in enumerate(comparison.cells, start=1):
            stacked = r"\\\strut$\to$ ".join(map(latex_text, name.split(">")))
            header[place] = rf"\shortstack[r]{{{stacked}}}" if ">" in name else stacked
    lines = [
        rf"% \caption{{{latex_text(caption(comparison))}}}",
        rf"\begin{{tabular}}{{l{'r' * (len(header) - 1)}}}",
        r"\toprule",
        rf"{' & '.join(header)} \\",
        r"\midrule",
        *(rf"{' & '.join(row)} \\" for row in body),
        r"\bottomrule",
        r"\end{tabular}",
    ]
    return "\n".join(lines) + "\n"


def csv(comparison: Comparison) -> bytes:
    """Numbers alone, with each spread in a column of its own."""
    overall, columns = comparison.overall, [comparison.cells.index.to_series(name="Method")]
    for title, means, spreads in _score_columns(comparison):
        columns += [(100 * means).round(4).rename(title), (100 * spreads).round(4).rename(f"{title} std")]
    columns.append(overall["rank"].round(4).rename("Rank"))
    if comparison.against is not None:
        columns += [(100 * overall["difference"]).round(4).rename("Difference"), overall["p"]]
    buffer = io.BytesIO()
    write_delimited(pd.concat(columns, axis=1), buffer)
    return buffer.getvalue()


def caption(comparison: Comparison) -> str:
    metric = "HOS (%; OS* where nothing is unknown)" if comparison.metric == "score" else None
    seeds = f"mean and standard deviation over {comparison.n_seeds} seeds" if comparison.n_seeds > 1 else "one seed"
    sweep = ", by the unknown share of the target" if comparison.is_sweep else ""
    sentences = [
        f"{metric or f'{METRICS[comparison.metric]} (%)'} on {comparison.protocol}{sweep}: {seeds}.",
        f"Rank is the mean over {comparison.n_tasks} task(s).",
    ]
    if comparison.against is not None:
        sentences.append(
            f"Difference and p compare with {comparison.against}, by Wilcoxon's two-sided signed-rank test over the "
            "tasks with Holm's correction."
        )
    if comparison.cells.isna().any(axis=None):
        sentences.append(f"{MISSING}: a run failed or is missing, and the method ranks last in that task.")
    return re.sub(r"\s+", " ", " ".join(sentences))


def _score_columns(comparison: Comparison) -> list[tuple[str, Any, Any]]:
    """The title, means and spreads of each."""
    cells, spreads, overall = comparison.cells, comparison.spreads, comparison.overall
    columns = [(f"{100 * key:g}%" if comparison.is_sweep else key, cells[key], spreads[key]) for key in cells]
    return [*columns, ("Mean", overall["mean"], overall["spread"])]


def _rows(comparison: Comparison, style: _Style) -> list[list[str]]:
    overall, is_lower_better = comparison.overall, comparison.metric in LOWER_IS_BETTER
    columns = [list(map(style.text, ["Method", *overall.index]))]
    for title, means, spreads in _score_columns(comparison):
        cells = zip(_marked(100 * means, 1, is_lower_better, style), spreads, strict=True)
        shown = [
            mean if pd.isna(spread) else style.spread.format(mean, f"{100 * spread:.1f}") for mean, spread in cells
        ]
        columns.append([style.text(title), *shown])
    columns.append(["Rank", *_marked(overall["rank"], 2, True, style, overall["mean"].notna())])
    if comparison.against is not None:
        gaps = ["" if pd.isna(gap) else style.signed.format(f"{100 * gap:+z.1f}") for gap in overall["difference"]]
        p_values = ["" if pd.isna(p) else style.text("<0.001" if p < 0.001 else f"{p:.3f}") for p in overall["p"]]
        columns += [["Difference", *gaps], ["p", *p_values]]
    return [list(row) for row in zip(*columns, strict=True)]


def _marked(values: Any, decimals: int, is_lower_better: bool, style: _Style, may_win: Any = True) -> list[str]:
    """All that equal the best, as printed, are bold."""
    texts = values.map(f"{{:.{decimals}f}}".format)
    shown = texts.astype(float).where(values.notna() & may_win)
    is_best = shown == (shown.min() if is_lower_better else shown.max())
    return list(texts.mask(is_best, texts.map(style.bold.format)).where(values.notna(), MISSING))
