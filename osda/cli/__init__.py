"""The ``osda`` command. Each subcommand imports what it needs when it runs, so that ``--help`` is instant."""

import gc
import io
import logging
import sys
import warnings
from collections.abc import Callable
from typing import Annotated, Any

import typer

import osda
from osda.cli.adapt import adapt
from osda.cli.benchmark import benchmark
from osda.cli.demo import demo
from osda.cli.embed import embed
from osda.cli.evaluate import evaluate
from osda.cli.export import export
from osda.cli.methods import methods
from osda.cli.predict import predict
from osda.cli.table import table
from osda.cli.train import train
from osda.core.errors import InputError, OsdaWarning, logger
from osda.core.processes import is_main_process

_COMMANDS: list[Callable[..., None]] = [demo, adapt, train, predict, evaluate, embed, export, benchmark, table, methods]

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in _COMMANDS:
    app.command()(command)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"osda {osda.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    """Name each item of an unlabelled target or mark it unknown, and say how much of the target is new."""


def main(arguments: list[str] | None = None) -> None:
    """Results go to stdout, and all else to stderr. A user's mistake exits with 2 and one message."""
    notes = logging.StreamHandler(sys.stderr)
    logger.addHandler(notes)
    logger.setLevel(logging.INFO if is_main_process() else logging.ERROR)
    try:
        with warnings.catch_warnings(action="default", category=OsdaWarning):
            warnings.showwarning = _show_warning
            app(arguments, prog_name="osda")
    except (InputError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
    finally:
        logger.removeHandler(notes)


def run() -> None:
    """``main`` as a whole process."""
    # The objects that imports make all stay. Collecting among them, on the way and at exit, takes half a second.
    gc.set_threshold(200_000)
    if isinstance(sys.stdout, io.TextIOWrapper):  # its encoding may lack the characters of a class or a path
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        main()
    finally:
        gc.freeze()


def _show_warning(message: Warning | str, *details: Any, **more: Any) -> None:
    if is_main_process():
        print(f"warning: {message}", file=sys.stderr)
