import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import osda
from osda.cli import options
from osda.cli.output import percent, print_table


def evaluate(
    run: Annotated[Path, Argument(metavar="DIR|FILE", help="A run folder, or a CSV file of predictions.")],
    truth: Annotated[
        Path, Argument(metavar="TRUTH", help="A filled review.csv, class folders, an .npz, or a table of id and label.")
    ],
    known: options.Known = None,
    ignore: Annotated[str | None, Option(metavar="LIST", help="True classes to leave out.")] = None,
    label_column: options.LabelColumn = None,
    id_column: options.IdColumn = None,
    as_json: options.Json = False,
    no_report: Annotated[bool, Option("--no-report", help="Leave the run's report.html as it is.")] = False,
    force: options.Force = False,
) -> None:
    """Score predictions against true labels, and add the scores to the run's report."""
    keywords = options.as_keywords(locals(), "run", "truth", "as_json", "no_report")
    result = osda.evaluate_run(run, truth, report=not no_report, **keywords)
    if as_json:
        print(json.dumps(result.to_dict(), indent=2))
    elif isinstance(result, osda.Audit):
        _print_audit(result)
    else:
        _print_evaluation(result)


def _print_audit(audit: "osda.Audit") -> None:
    rows = [("metric", "%", "90% interval")]
    for name, title in (("accuracy", "Accuracy"), ("hos", "HOS"), ("unknown_share", "Unknown share")):
        interval = getattr(audit, f"{name}_interval")
        bounds = " to ".join(map(percent, interval)) if interval else audit.undefined[name]
        rows.append((title, percent(getattr(audit, name)), bounds))
    print_table(rows, align="<><")
    print(f"\nFrom {audit.n_items:,} audit rows, a random sample of {audit.n_population:,} items that taught nothing.")


def _print_evaluation(result: "osda.Evaluation") -> None:
    from osda.evaluation.metrics import TITLES

    rows = [(title, percent(getattr(result, name)), result.undefined.get(name, "")) for name, title in TITLES.items()]
    print_table([("metric", "%", ""), *rows], align="<><")
    print()
    recalls, known = result.per_class_recall.items(), set(result.known)
    rows = [(name, percent(recall), "" if name in known else "unknown") for name, recall in recalls]
    print_table([("true class", "recall %", ""), *rows], align="<><")
    openness = result.openness
    print(
        f"\n{result.n_items:,} items. Unknown: {percent(openness.items)}% of the items and "
        f"{percent(openness.classes)}% of the classes. Scheirer's openness: {percent(openness.scheirer)}%."
    )
