from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import osda
from osda.cli import options
from osda.cli.output import percent, print_table
from osda.contract.registry import DEFAULT_METHOD
from osda.core.processes import is_main_process


def adapt(
    paths: Annotated[
        list[Path],
        Argument(metavar="SOURCE... TARGET", help="Labelled data, a model or an earlier run, then unlabelled data."),
    ],
    out: Annotated[Path, Option(metavar="DIR", help="The run folder to write.")],
    method: options.Method = DEFAULT_METHOD,
    backbone: options.Backbone = None,
    settings: options.Settings = None,
    finetune: options.Finetune = False,
    known: options.Known = None,
    source_unknown: options.SourceUnknown = None,
    target_labels: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="Ids and labels of some target items, such as a filled review.csv. Repeatable."),
    ] = None,
    threshold: options.Threshold = None,
    no_report: Annotated[bool, Option("--no-report", help="Skip report.html.")] = False,
    join: options.Join = False,
    sort_into: options.SortInto = None,
    label_column: options.LabelColumn = None,
    id_column: options.IdColumn = None,
    text_column: options.TextColumn = None,
    layer: options.Layer = None,
    seed: options.Seed = None,
    device: options.Device = None,
    checkpoint: options.Checkpoint = None,
    classes: Annotated[
        Path | None, Option(metavar="FILE", help="The checkpoint's class names, one a line. SOURCE is then left out.")
    ] = None,
    image_size: options.ImageSize = None,
    mean: options.Mean = None,
    std: options.Std = None,
    force: options.Force = False,
) -> None:
    """Name each target item or mark it unknown."""
    keywords = options.as_keywords(locals(), "paths", "no_report")
    osda.adapt(paths[:-1], paths[-1], report=not no_report, **keywords)
    if is_main_process():
        _print_summary(out)


def _print_summary(out: Path) -> None:
    from osda.core.storage.run_folder import read_summary

    summary = read_summary(out)
    if trust := summary["trust"]:
        print(f"Trust: {trust['level']}", *(f"- {reason}" for reason in trust["reasons"]), sep="\n")
        print(f"Next: {trust['advice']}\n")
    print_table([("label", "items"), *((label, f"{count:,}") for label, count in summary["counts"].items())])
    interval = summary["unknown_share_interval"]
    bounds = f" ({percent(interval[0])}% to {percent(interval[1])}%)" if interval else ""
    print(f"\nAbout {percent(summary['unknown_share'])}% of the target is new{bounds}.")
    marked = summary["counts"][str(summary["unknown_label"])] / sum(summary["counts"].values())
    if interval and marked > interval[1] + 0.01:
        print(f"More than that is marked unknown ({percent(marked)}%). A higher --threshold marks fewer.")
    print(f"Wrote {', '.join(summary['files'])} in {out}")
