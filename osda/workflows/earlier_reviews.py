"""A filled review outlives its run. Given to a later one, it may be of another batch, or lack the labels before it."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from osda.core.arrays import Array
from osda.core.errors import InputError, silenced, warn
from osda.core.storage import run_folder
from osda.data.dataset import Dataset
from osda.data.predictions import labels_at, read_predictions
from osda.data.review import shown_answers
from osda.evaluation.row_order import agree_by_chance_alone
from osda.model.model import load

_LEAST_SHOWN_ALIKE = 0.9  # a review shows its own run's answers, but for those that a spreadsheet rewrote


def check_review(review: Dataset, model_given: Any, items: Dataset, unlabelled_ids: Array) -> None:
    """Against the run in whose folder it lies, and against the source's, if ``model_given`` is the file of one."""
    if (shown := shown_answers(review)) is None:
        return
    own_folder = Path(review.name).parent
    folders = [own_folder, *([model_given.parent] if isinstance(model_given, Path) else [])]
    for folder in filter(run_folder.holds_run, dict.fromkeys(folders)):
        target = run_folder.read_summary(folder)["target"]
        if (Path(target["name"]).name, target["n_items"]) != (Path(items.name).name, len(items)):
            if _is_of_other_items(review, shown, folder, items):
                raise InputError(
                    f"{review.name} is a review of {target['name']}, and in {items.name} its ids are other items. "
                    f"Adapt to {target['name']} with it first, and then from that run to {items.name}."
                )
        elif folder == own_folder and (left_out := set(target["labelled_ids"]).intersection(unlabelled_ids)):
            warn(
                f"{folder} was given {len(left_out):,} label(s) that are not in {review.name}, so this run lacks them. "
                "To keep them, repeat --target-labels with the earlier files too."
            )


def _is_of_other_items(review: Dataset, shown: Array, folder: Path, items: Dataset) -> bool:
    """Two batches may number their items alike. But the run that wrote a review answers its items as it shows."""
    try:
        then = labels_at(read_predictions(folder / run_folder.PREDICTIONS), review.ids)
        if np.mean(then == shown) < _LEAST_SHOWN_ALIKE:
            return False
        with silenced():
            model = load(folder)
            now = model.predict(items.take(np.flatnonzero(pd.Index(items.ids).isin(review.ids))))
    except InputError:  # such as a model that needs the user's own network
        return False
    return agree_by_chance_alone(shown, labels_at(now, review.ids), model.classes_.tolist())
