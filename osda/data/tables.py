"""Tables: which column is the label, which the id, and which are features."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from osda.data.dataset import Dataset, ReadOptions, Role, row_numbers
from osda.errors import InputError, listing, note
from osda.labels import label_key

_LABEL_NAMES = {"label", "labels", "class", "y", "target", "category"}
_ID_NAMES = {"id", "index", "unnamed: 0"}


def read_csv(path: Path, role: Role, options: ReadOptions) -> Dataset:
    try:
        frame = pd.read_csv(path, dtype=str, keep_default_na=False)
    except ValueError as error:
        raise InputError(f"{path} cannot be read as CSV: {error}") from error
    return from_frame(str(path), frame, role, options)


def read_parquet(path: Path, role: Role, options: ReadOptions) -> Dataset:
    try:
        frame = pd.read_parquet(path)
    except ValueError as error:
        raise InputError(f"{path} cannot be read as Parquet: {error}") from error
    return from_frame(str(path), frame, role, options)


def from_frame(name: str, frame: pd.DataFrame, role: Role, options: ReadOptions) -> Dataset:
    frame = frame.rename(columns=str)
    for flag, named in (("--label-column", options.label_column), ("--id-column", options.id_column)):
        if role == "source" and named and label_key(named) not in map(label_key, frame):
            raise InputError(f"{name} has no column {named!r} for {flag}. The columns are {listing(frame)}.")
    words = [column for column in frame if pd.to_numeric(frame[column], errors="coerce").isna().all()]
    id_column = _find(frame, options.id_column, _ID_NAMES, [column for column in words if frame[column].is_unique])
    others = [] if role == "target" else [column for column in words if column != id_column]
    label_column = _find(frame, options.label_column, _LABEL_NAMES, others)
    if label_column is None and role in ("source", "truth"):
        raise InputError(f"{name}: name the label column with --label-column. The columns are {listing(frame)}.")
    if role == "source":
        note(f"{name}: labels are in {label_column!r}" + (f", ids in {id_column!r}." if id_column else "."))
    return Dataset(
        name,
        ids=row_numbers(len(frame)) if id_column is None else frame[id_column].astype(str).to_numpy(),
        items=frame.drop(columns=[column for column in (id_column, label_column) if column]),
        labels=None if role == "target" or label_column is None else frame[label_column].to_numpy(),
        options=replace(options, label_column=label_column, id_column=id_column),
    )


def _find(frame: pd.DataFrame, named: str | None, usual_names: set[str], candidates: list[str]) -> str | None:
    found = [column for column in frame if named and label_key(column) == label_key(named)]
    found = found or [column for column in frame if label_key(column) in usual_names] or candidates
    return str(found[0]) if len(found) == 1 else None
