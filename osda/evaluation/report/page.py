"""The page as a whole, and the scores that an evaluation adds to it."""

from functools import cache
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from osda.core.errors import InputError
from osda.evaluation.audit import Audit
from osda.evaluation.metrics import TITLES, Evaluation
from osda.evaluation.report import scores, scripts, wording
from osda.evaluation.report.baseline import CUTS, Comparison
from osda.evaluation.report.batches import Trend
from osda.evaluation.report.commands import Commands
from osda.evaluation.report.exhibits import Exhibits
from osda.evaluation.report.maps import draw_maps
from osda.evaluation.report.piles import class_piles, unknown_piles
from osda.evaluation.report.run_data import run_data
from osda.evaluation.report.slider import Slider
from osda.evaluation.report.spread import Spread
from osda.evaluation.report.subject import Subject

# Users' text is escaped, so these can occur nowhere else in the page.
_SCORES_START, _SCORES_END = b"<!--scores-->", b"<!--/scores-->"


def render(subject: Subject, summary: dict[str, Any]) -> bytes:
    groups, classes = unknown_piles(subject), class_piles(subject)
    known_source = subject.source_codes[subject.source_codes >= 0]
    exhibits, commands, script = Exhibits.of(subject, groups, classes), Commands(subject.arguments), scripts.source()
    spread = Spread.of(subject.answers["unknown_score"].to_numpy(float), subject.method.threshold_)
    return _render(
        "report.html",
        summary=summary,
        class_names=subject.classes,
        n_answered=len(subject.answers),
        n_unknown=int(np.sum(subject.codes < 0)),
        is_estimate=hasattr(subject.method, "unknown_share_"),
        has_groups=bool(np.any(subject.groups >= 0)),
        source_is_synthetic=summary["source"]["is_stand_in"],
        source_shares=np.bincount(known_source, minlength=len(classes)) / max(len(known_source), 1),
        groups=groups,
        classes=classes,
        exhibits=exhibits,
        maps=draw_maps(subject, groups),
        spread=spread,
        trend=Trend.of(summary),
        commands=commands,
        data=run_data(subject, exhibits, groups, Slider.of(subject, spread), commands),
        script=script,
        permit=scripts.permit(script),
    )


def with_scores(page: bytes, summary: dict[str, Any], result: Evaluation, compared: Comparison | None) -> bytes:
    """The page with these scores in the place of any earlier ones."""
    before, start, rest = page.partition(_SCORES_START)
    _, end, after = rest.partition(_SCORES_END)
    if not end:
        raise InputError("it is no longer the page that osda wrote.")
    section = _render(
        "scores.html",
        summary=summary,
        titles=TITLES,
        result=result,
        is_audit=isinstance(result, Audit),
        compared=compared,
        cuts=CUTS,
        confusion=scores.Confusion.of(result),
        curve_points=scores.curve_points,
        operating_point=scores.operating_point,
    )
    return b"".join([before, start, section, end, after])


def _render(template: str, **context: Any) -> bytes:
    return _environment().get_template(template).render(context).encode(errors="backslashreplace")


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("osda.evaluation.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"n": "{:,.0f}".format, "at": "{:.2%}".format}
    environment.filters |= {"share": wording.share, "short": wording.short, "points": wording.points}
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment
