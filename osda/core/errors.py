"""How osda speaks to its user: errors, warnings and notes."""

import difflib
import logging
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

logger = logging.getLogger("osda")

_collected: ContextVar[list[str] | None] = ContextVar("collected_warnings", default=None)


class InputError(ValueError):
    """A mistake that the user can mend. The message names the file, the row or column, and the mend."""


class OsdaWarning(UserWarning):
    """Something was left out, or the result should be read with care."""


class DriftWarning(OsdaWarning):
    """The items differ from those that the model was fitted on, or many more of them are unknown."""


def warn(message: str, category: type[OsdaWarning] = OsdaWarning) -> None:
    if (collected := _collected.get()) is not None:
        collected.append(message)
    warnings.warn(message, category, stacklevel=3)


@contextmanager
def collecting_warnings() -> Iterator[list[str]]:
    """A list that gains each warning given inside the block, for a run's summary. They are still shown."""
    collected: list[str] = []
    token = _collected.set(collected)
    try:
        yield collected
    finally:
        _collected.reset(token)


@contextmanager
def silenced() -> Iterator[None]:
    """For work of osda's own, whose warnings would mean nothing to the user."""
    with collecting_warnings(), warnings.catch_warnings(action="ignore", category=OsdaWarning):
        yield


def note(message: str) -> None:
    """Report a choice that osda made. The command line prints it; in Python it goes to the ``osda`` logger."""
    logger.info(message)


def listing(names: Iterable[object], most: int = 8) -> str:
    """The first few names, quoted, and a count of the rest."""
    quoted = [repr(text if len(text) <= 200 else f"{text[:200]}...") for text in map(str, names)]
    rest = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def did_you_mean(name: str, choices: Iterable[str]) -> str:
    close = difflib.get_close_matches(name, list(choices), n=1)
    return f" Did you mean {close[0]!r}?" if close else ""
