"""The batches that a model has been adapted to."""

from typing import Any

import pandas as pd

from osda.core.arrays import Array


def describe_batch(name: str, predictions: pd.DataFrame, labels: Array) -> dict[str, Any]:
    """An entry of a summary's ``batches``. Shares are of the items that could be read."""
    counts, groups = (predictions[column].value_counts() for column in ("label", "group"))
    n_items = int(counts.sum())
    return {
        "name": name,
        "n_items": n_items,
        "shares": {str(label): int(counts.get(label, 0)) / n_items for label in labels},
        "groups": {str(number): int(count) / n_items for number, count in groups.sort_index().items()},
    }
