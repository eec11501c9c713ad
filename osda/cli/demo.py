from pathlib import Path
from typing import Annotated

from typer import Option

import osda
from osda.cli import options
from osda.cli.output import percent, print_table


def demo(
    out: Annotated[Path, Option(metavar="DIR", help="Where the inputs and runs go.")] = Path("osda-demo"),
    force: options.Force = False,
) -> None:
    """Adapt from printed to handwritten digits. Needs no download."""
    scores = osda.demo(out, force=force)
    print("Source: printed digits 0-5. Target: handwritten digits 0-9, unlabelled.\n")
    rows = [(title, percent(s.hos), percent(s.os_star), percent(s.unk)) for title, s in scores.items()]
    print_table([("", "HOS", "known", "unknown"), *rows])
    print("Source only is logistic regression, at the best of four cuts.")
    print(f"\nThe inputs in {out} show the layout. To run it again yourself:")
    print(f"  osda adapt {out / 'source'} {out / 'target'} --backbone pixels --out {out / 'run'}")
    print(f"  osda evaluate {out / 'run'} {out / 'truth.csv'}")
    print(f"\nNext, open {out / 'run' / 'report.html'} and name the new digits. It gives the command that learns them.")
