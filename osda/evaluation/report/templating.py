"""Filling in the page's templates."""

from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from osda.evaluation.report import wording


def fill(template: str, **context: Any) -> bytes:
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
