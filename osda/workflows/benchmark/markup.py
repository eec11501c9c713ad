"""Names as literal text in LaTeX and Markdown, and Markdown's tables."""

import re
from collections.abc import Sequence

_LATEX = {
    **{mark: f"\\{mark}" for mark in "#$%&_{}"},
    **{mark: f"{{{mark}}}" for mark in "[*"},  # after a row's end, either would be read as an option of it
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
}


def latex_text(text: str) -> str:
    return re.sub(r"-(?=-)", "-{}", _one_line(text).translate(str.maketrans(_LATEX)))


def markdown_text(text: str) -> str:
    """An underscore inside a word is no emphasis, and is left alone."""
    return re.sub(r"[*|<[`\\&~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", _one_line(text))


def markdown_rows(rows: Sequence[Sequence[str]], n_names: int) -> str:
    """A table of cells that are Markdown already. The first ``n_names`` columns align left, and the others right."""
    rule = ["---" if place < n_names else "--:" for place in range(len(rows[0]))]
    return "\n".join(f"| {' | '.join(row)} |" for row in (rows[0], rule, *rows[1:]))


def _one_line(text: str) -> str:
    return re.sub(r"[\s\x00-\x1f]+", " ", text)
