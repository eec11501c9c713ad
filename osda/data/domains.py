"""The source and the target of one job."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from osda.core.arrays import Array
from osda.core.errors import InputError, listing, warn
from osda.core.labels import as_labels, is_missing, match, merge_spellings
from osda.data.class_numbers import in_source_terms
from osda.data.columns import locate
from osda.data.dataset import KINDS, Dataset, Layout, ReadOptions, labels_of
from osda.data.genes import Genes
from osda.data.image_search import not_found
from osda.data.image_tables import column_of_paths
from osda.data.images import ImageSet, is_image_name
from osda.data.limits import check_class_count
from osda.data.loader import read
from osda.data.matrices import check_numbering, common_columns, select_columns


def read_source(source: Any, options: ReadOptions, classes: Sequence[Any] | None = None) -> Dataset:
    """The labelled items of the source, cut down to ``classes`` if they are given. A list is several sources."""
    parts = []
    for part in source if isinstance(source, list) else [source]:
        parts.append(read(part, "source", options))
        if parts[0].options.layout:
            options = replace(options, layer=parts[0].options.layer, layout=parts[0].options.layout)
    if not parts:
        raise InputError("Pass at least one source.")
    dataset = parts[0] if len(parts) == 1 else _join(parts)
    missing = is_missing(labels_of(dataset))
    if missing.all():
        raise InputError(f"{dataset.name}: no item has a label. If it is a table, check --label-column.")
    if missing.any():
        warn(f"{dataset.name}: {missing.sum():,} item(s) have no label and are left out.")
        dataset = dataset.take(np.flatnonzero(~missing))
    labels = merge_spellings(labels_of(dataset))
    dataset = replace(dataset, labels=labels)
    if classes is not None:
        dataset = of_classes(dataset, classes)
    check_class_count(dataset.name, labels_of(dataset))
    return dataset


def of_classes(dataset: Dataset, classes: Sequence[Any]) -> Dataset:
    labels = labels_of(dataset)
    present, wanted = pd.unique(labels), as_labels(list(classes))
    if (absent := (places := match(wanted, present)) < 0).any():
        raise InputError(f"{dataset.name} has no class {listing(wanted[absent])}. It has {listing(present)}.")
    return dataset.take(np.flatnonzero(np.isin(match(labels, present), places)))


def read_target(target: Any, options: ReadOptions, kind: str | None = None) -> Dataset:
    """The target, without any labels that it came with. A table that names images is read as the source's ``kind``."""
    dataset = read(target, "target", replace(options, layout=options.layout or Layout()))
    if dataset.other_form and kind and (dataset.kind == "images") != (kind == "images"):
        dataset = replace(dataset.other_form, placement=dataset.placement)
    if kind == "images" and dataset.kind == "table":
        paths = dataset.items[column].tolist() if (column := column_of_paths(dataset)) else dataset.ids
        if is_image_name(str(paths[0])):
            raise not_found(dataset.name, str(paths[0]))
    return replace(dataset, labels=None, other_form=None)


def check_apart(source: Dataset, target: Dataset) -> None:
    """Refuse a target list whose paths, once their first folders were dropped, led to the source's own files."""
    if not source.kind == target.kind == "images":
        return
    pairs = zip(source.items.items, source.ids, strict=True)
    names = {file.absolute(): name for file, name in pairs if isinstance(file, Path)}
    borrowed = [
        (name, file)
        for file, name in zip(target.items.items, target.ids, strict=True)
        if isinstance(file, Path) and not names.get(file.absolute(), name).endswith(name)
        if is_image_name(name) and not file.as_posix().endswith(Path(name).as_posix())
    ]
    if 2 * len(borrowed) > len(target):
        raise InputError(
            f"{target.name} lists {borrowed[0][0]!r}, but only the source's {borrowed[0][1]} can be found. "
            "Put the list in the folder that its paths start from."
        )


def content_order(target: Dataset) -> Array:
    """An order of images that their content alone decides: the order of a folder's files can reveal their classes."""
    return np.argsort([target.items.digest(row) for row in range(len(target))], kind="stable")


def _join(parts: list[Dataset]) -> Dataset:
    if len({part.name for part in parts}) < len(parts):
        parts = [replace(part, name=f"{part.name} {number}") for number, part in enumerate(parts, start=1)]
    first = parts[0]
    for part in parts:
        if part.kind != first.kind:
            raise InputError(f"{first.name} holds {KINDS[first.kind]}, but {part.name} holds {KINDS[part.kind]}.")
    parts = [first, *(genes.conform(part) if (genes := Genes.of(first, part)) else part for part in parts[1:])]
    parts[1:] = [in_source_terms(part, pd.unique(labels_of(first)), first.options.class_numbers) for part in parts[1:]]
    each = [np.asarray(part.labels) for part in parts]
    joined = replace(
        first,
        name=" + ".join(part.name for part in parts),
        ids=np.concatenate([f"{part.name}/" + part.ids.astype(object) for part in parts]),
        labels=np.concatenate(each, dtype=None if len({labels.dtype.kind for labels in each}) == 1 else object),
    )
    if first.kind == "images":
        return replace(joined, items=ImageSet([item for part in parts for item in part.items.items]))
    if first.kind == "table":
        return replace(joined, items=_join_tables(parts))
    for part in parts:
        check_numbering(part, first.columns)
    columns = common_columns(parts)
    blocks = [select_columns(part, columns, first.items.shape[1]) for part in parts]
    is_sparse = any(map(sparse.issparse, blocks))
    items = sparse.vstack(list(map(sparse.csr_array, blocks)), format="csr") if is_sparse else np.concatenate(blocks)
    kept = pd.Index(first.columns).get_indexer(columns) if first.aliases else []
    return replace(joined, items=items, columns=columns, aliases=tuple(names[kept] for names in first.aliases))


def _join_tables(parts: list[Dataset]) -> pd.DataFrame:
    """The columns that all have, under the first one's names."""
    names = list(parts[0].items)
    frames = []
    for part in parts:
        found = zip(locate(names, part.items), names, strict=True)
        frames.append(part.items.rename(columns={own: name for own, name in found if own}))
    joined = pd.concat(frames, join="inner", keys=[part.name for part in parts])
    alone = list(dict.fromkeys(name for frame in frames for name in frame if name not in joined))
    if not joined.shape[1] or parts[0].options.text_column in alone:
        raise InputError(f"The sources do not share the columns {listing(alone)}. Columns match by name.")
    if alone:
        warn(f"{len(alone):,} columns are not in every source ({listing(alone, 3)}). The shared ones are used.")
    return joined
