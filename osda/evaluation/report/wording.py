"""Numbers and users' values as the page writes them."""

from typing import Any

import numpy as np


def share(fraction: float) -> str:
    """A whole percentage, but never 0% or 100% for a share that is neither."""
    if 0 < fraction < 0.01:
        return "<1%"
    return ">99%" if 0.99 < fraction < 1 else f"{fraction:.0%}"


def points(fraction: float | None) -> str:
    return "\N{EN DASH}" if fraction is None else f"{100 * fraction:.1f}"


def short(value: Any, most: int = 200) -> str:
    """Any value as text of bounded length, so that long names and cells cannot swell the page."""
    if isinstance(value, float | np.floating):
        return f"{value:,.0f}" if 1000 <= abs(float(value)) < 1e9 else f"{value:.4g}"
    text = "" if value is None else str(value)
    return text if len(text) <= most else f"{text[: most - 1]}…"
