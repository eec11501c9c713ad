"""The batches that a model has been adapted to."""

import hashlib
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from osda.backbones.encoders import Encoded, Encoder
from osda.contract.scores import Decisions
from osda.core.arrays import Array, chunks
from osda.core.digests import text_digest
from osda.core.labels import match
from osda.model.batches.groups import GroupNumbers
from osda.model.given_items import contents_of


@dataclass(frozen=True)
class History:
    """``batches`` is as in ``summary.json``, and ``digest`` is that of the last one."""

    batches: list[dict[str, Any]]
    digest: str
    group_numbers: GroupNumbers


def describe_batch(name: str, decisions: Decisions, labels: Array) -> dict[str, Any]:
    """An entry of ``batches``. Shares are of the items that could be read."""
    n_items, groups = len(decisions.label), pd.Series(decisions.group[decisions.group >= 0]).value_counts()
    counts = np.bincount(match(decisions.label, labels), minlength=len(labels))
    return {
        "name": PurePath(name).name or name,  # a model may be shared, so it holds no folder of the user's
        "n_items": n_items,
        "shares": {str(label): int(count) / n_items for label, count in zip(labels, counts, strict=True)},
        "groups": {str(number): int(count) / n_items for number, count in groups.sort_index().items()},
    }


def batch_digest(encoder: Encoder, batch: Encoded) -> str:
    """Tells a batch from others, whatever the order of its items."""
    contents = batch.X if (items := contents_of(encoder, batch)) is None else items
    if sparse.issparse(contents):
        sums: Any = [contents.indices.sum(dtype=np.uint64), _bits(contents.data).sum(dtype=np.uint64)]
    elif isinstance(contents, np.ndarray) and contents.dtype.kind in "fiub":
        sums = sum(_bits(contents[part]).sum(axis=0, dtype=np.uint64) for part in chunks(len(contents), 1024))
    else:
        texts = map(contents.digest, range(len(contents))) if hasattr(contents, "digest") else map(ascii, contents)
        return text_digest(ascii(sorted(texts)))
    return hashlib.sha256(np.append(sums, np.uint64(contents.shape[0])).tobytes()).hexdigest()


def _bits(values: Array) -> Array:
    with np.errstate(over="ignore"):
        return values.astype(np.float32).view(np.uint32)
