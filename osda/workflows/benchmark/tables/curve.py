"""A sweep of openness as a vector figure."""

import io
from itertools import cycle
from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure

from osda.workflows.benchmark.config import METRICS
from osda.workflows.benchmark.tables.comparison import Comparison

# Publishers refuse Type 3 fonts, and a name with a dollar sign is no formula.
_STYLE: Any = {"pdf.fonttype": 42, "text.parse_math": False, "text.usetex": False, "font.size": 8}
_MARKERS, _LINES = "os^vDPX", ("-", "--", ":")


def openness_curve(comparison: Comparison) -> bytes:
    """A PDF with a line per method, in a band of one deviation over seeds. A missing point breaks its line."""
    with rc_context(_STYLE):
        figure = Figure(figsize=(5.5, 3), layout="constrained")
        axes, shares, lines = figure.subplots(), 100 * comparison.cells.columns.to_numpy(float), []
        for method, marker, dashes in zip(comparison.cells.index, cycle(_MARKERS), cycle(_LINES)):
            means, spreads = (100 * part.loc[method].to_numpy(float) for part in (comparison.cells, comparison.spreads))
            lines += axes.plot(shares, means, marker=marker, linestyle=dashes, markersize=4, linewidth=1.2)
            axes.fill_between(shares, means - spreads, means + spreads, color=lines[-1].get_color(), alpha=0.15, lw=0)
        title = "HOS, or OS* with no unknowns" if comparison.metric == "score" else METRICS[comparison.metric]
        axes.set(xlabel="Unknown share of the target (%)", ylabel=f"{title} (%)")
        axes.spines[["top", "right"]].set_visible(False)
        figure.legend(lines, list(comparison.cells.index), loc="outside right center", frameon=False)
        buffer = io.BytesIO()
        figure.savefig(buffer, format="pdf", metadata={"CreationDate": None})
    return buffer.getvalue()
