"""The outcome of one adaptation, and how it is written to a folder."""

from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

from osda import __version__, registry
from osda.data.encoders import Encoded
from osda.model import Model
from osda.storage import run_folder
from osda.storage.predictions import write_predictions


@dataclass(frozen=True)
class Run:
    """``predictions`` has a row per target item, in input order; ``target.positions`` index it."""

    model: Model
    source: Encoded
    target: Encoded
    predictions: pd.DataFrame
    labelled_ids: list[str]
    warnings: list[str]

    def summary(self) -> dict[str, Any]:
        method = self.model.method
        counts = self.predictions["label"].value_counts()
        rejected = counts.get(method.unknown_label_, 0) / counts.sum()
        return {
            "method": registry.name_of(method),
            "known_classes": method.classes_.tolist(),
            "unknown_label": method.unknown_label_,
            "unknown_share": float(getattr(method, "unknown_share_", rejected)),
            "unknown_share_interval": getattr(method, "unknown_share_interval_", None),
            "threshold": method.threshold_,
            "counts": {str(label): int(counts.get(label, 0)) for label in method.labels_},
            "source": _describe(self.source),
            "target": _describe(self.target) | {"labelled_ids": self.labelled_ids},
            "columns": asdict(self.model.options),
            "preprocessing": self.model.encoder.describe(),
            "settings": method.get_params(deep=False),
            "warnings": self.warnings,
            "versions": {"osda": __version__}
            | {name: version(name) for name in ("numpy", "scikit-learn", "torch", "timm")},
        }

    def write(self, folder: Path, report: bool) -> None:
        with run_folder.writing_run(folder, self.summary()) as draft:
            write_predictions(self.predictions, draft / run_folder.PREDICTIONS)
            self.model.save(draft / run_folder.MODEL)


def _describe(domain: Encoded) -> dict[str, Any]:
    return {"name": domain.dataset.name, "n_items": len(domain.dataset), "unreadable": domain.unreadable}
