from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import osda
from osda.cli import options
from osda.cli.output import print_table


def table(
    results: Annotated[list[Path], Argument(metavar="RESULTS...", help="The --out folders of `osda benchmark`.")],
    out: Annotated[Path | None, Option(metavar="DIR", help="The folder to write. [default: RESULTS/tables]")] = None,
    metric: Annotated[str, Option(metavar="NAME", help="Such as hos, h3, os or auroc.")] = "score",
    against: Annotated[str | None, Option(metavar="NAME", help="Test each method against this one.")] = None,
    method: Annotated[list[str] | None, Option(metavar="NAME", help="Only this method. Repeatable.")] = None,
    protocol: Annotated[list[str] | None, Option(metavar="NAME", help="Only this protocol. Repeatable.")] = None,
    force: options.Force = False,
) -> None:
    """Write a benchmark's results as a paper's tables, in LaTeX, Markdown and CSV."""
    comparisons = osda.table(methods=method, protocols=protocol, **options.as_keywords(locals(), "method", "protocol"))
    from osda.workflows.benchmark.tables.typesetting import caption, plain_rows

    for comparison in comparisons:
        print(caption(comparison))
        print_table(plain_rows(comparison))
        print()
