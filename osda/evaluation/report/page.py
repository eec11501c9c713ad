"""The page as a whole."""

from typing import Any

import numpy as np

from osda.core.storage.run_folder import REVIEW
from osda.evaluation.report import scripts
from osda.evaluation.report.batches import Trend
from osda.evaluation.report.commands import Commands
from osda.evaluation.report.exhibits import Exhibits
from osda.evaluation.report.maps import draw_maps
from osda.evaluation.report.piles import class_piles, unknown_piles
from osda.evaluation.report.run_data import run_data
from osda.evaluation.report.slider import Slider
from osda.evaluation.report.spread import Spread
from osda.evaluation.report.subject import Subject
from osda.evaluation.report.templating import fill


def render(subject: Subject, summary: dict[str, Any], review_name: str = REVIEW) -> bytes:
    groups, classes = unknown_piles(subject), class_piles(subject)
    known_source = subject.source_codes[subject.source_codes >= 0]
    exhibits, commands, script = Exhibits.of(subject, groups, classes), Commands(subject.arguments), scripts.source()
    spread = Spread.of(subject.answers["unknown_score"].to_numpy(float), subject.method.threshold_)
    return fill(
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
        review_name=review_name,
        review_file=str(commands.folder / review_name),
        data=run_data(subject, exhibits, groups, Slider.of(subject, spread), commands),
        script=script,
        permit=scripts.permit(script),
    )
