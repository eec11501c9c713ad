"""The outcome of one adaptation, and how it is written to a folder."""

from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from typing import Any

import pandas as pd

from osda.backbones.encoders import Encoded
from osda.contract import registry
from osda.core.errors import collecting_warnings, warn
from osda.core.processes import alone
from osda.core.storage import run_folder
from osda.core.storage.atomic import replacing, write_file
from osda.core.storage.outputs import Outputs
from osda.core.version import __version__
from osda.data.predictions import write_predictions
from osda.data.review import draw_review, review_bytes
from osda.evaluation.trust import verdict
from osda.model.delivery import Delivery
from osda.model.model import Model


@dataclass(frozen=True)
class Run:
    """``predictions`` has a row per target item, in input order; ``target.positions`` index it."""

    model: Model
    source: Encoded
    is_stand_in: bool
    from_classifier: bool
    target: Encoded
    predictions: pd.DataFrame
    labelled_ids: list[str]
    warnings: list[str]
    arguments: dict[str, Any]  # of osda.adapt, from which the report writes the next round's commands

    @cached_property
    def review(self) -> pd.DataFrame:
        """The rows of ``review.csv``, indexed by their places in ``predictions``."""
        answers = self.predictions.iloc[self.target.positions]
        return draw_review(self.model.method, self.target.X, answers, self.labelled_ids)

    def summary(self) -> dict[str, Any]:
        method = self.model.method
        counts = self.predictions["label"].value_counts()
        rejected = counts.get(method.unknown_label_, 0) / counts.sum()
        return {
            "trust": verdict(method, self.predictions["confidence"].iloc[self.target.positions], self.from_classifier),
            "method": registry.name_of(method),
            "known_classes": method.classes_.tolist(),
            "unknown_label": method.unknown_label_,
            "unknown_share": float(getattr(method, "unknown_share_", rejected)),
            "unknown_share_interval": getattr(method, "unknown_share_interval_", None),
            "threshold": method.threshold_,
            "counts": {str(label): int(counts.get(label, 0)) for label in method.labels_},
            "source": _describe(self.source) | {"is_stand_in": self.is_stand_in},
            "target": _describe(self.target) | {"labelled_ids": self.labelled_ids},
            "batches": self.model.history.batches if self.model.history else [],
            "columns": self.model.options.describe(),
            "preprocessing": self.model.encoder.describe(),
            "settings": method.get_params(deep=False),
            "warnings": self.warnings,
            "versions": {"osda": __version__}
            | {name: version(name) for name in ("numpy", "scikit-learn", "torch", "timm")},
        }

    def write(self, outputs: Outputs, report: bool, delivery: Delivery) -> None:
        summary = self.summary()
        with alone(), collecting_warnings() as warnings:
            review = review_bytes(self.review)
            report_files = self._report_files(summary, run_folder.next_review_name(outputs)) if report else {}
        with run_folder.writing_run(outputs, summary | {"warnings": [*self.warnings, *warnings]}) as draft:
            with replacing(draft / run_folder.PREDICTIONS) as file:
                write_predictions(self.predictions, file)
            with replacing(draft / run_folder.MODEL) as file:
                self.model.write_to(file)
            write_file(draft / run_folder.REVIEW, review)
            for name, content in report_files.items():
                write_file(draft / name, content)
            delivery.add_to_run(draft, self.predictions)

    def _report_files(self, summary: dict[str, Any], review_name: str) -> dict[str, bytes]:
        from osda.evaluation.report.baseline import Baseline
        from osda.evaluation.report.page import render
        from osda.evaluation.report.subject import Subject

        answers = self.predictions.iloc[self.target.positions]
        subject = Subject(self.model, self.source, self.target, answers, self.review, self.labelled_ids, self.arguments)
        files = {}
        try:
            files[run_folder.REPORT] = render(subject, summary, review_name)
            if baseline := Baseline.of(subject):
                files[run_folder.BASELINE] = baseline.to_bytes()
        except Exception as error:  # it calls a method that may be the user's own, and hours of training are at stake
            warn(f"The run is saved, but its report is {'incomplete' if files else 'missing'}: {error!r}")
        return files


def _describe(domain: Encoded) -> dict[str, Any]:
    return {"name": domain.dataset.name, "n_items": len(domain.dataset), "unreadable": domain.unreadable}
