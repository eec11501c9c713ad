"""Matching the ids of a labels file with the items', after another system or a spreadsheet has changed them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable
from decimal import Decimal

import numpy as np
import pandas as pd

from osda.core.arrays import Array
from osda.core.errors import InputError, listing
from osda.data.images import is_image_name

_NUMBER = re.compile(r"[-+]?[0-9]{1,20}([.,][0-9]{1,8})?(e[-+]?[0-9]{1,3})?")


def id_keys(ids: Array) -> Array:
    """Ids as they survive macOS, Windows and a column of floats."""
    names = (unicodedata.normalize("NFC", str(name)).strip().replace("\\", "/") for name in ids)
    return np.array(
        [name[:-2] if name.endswith(".0") and name[:-2].isdecimal() else name for name in names], dtype=object
    )


def find_ids(ours: Array, theirs: Array, name: str) -> Array:
    """The place of each of ``ours`` among the distinct ``theirs`` of the file ``name``, or -1. Both are keys.

    An exact match wins, and a looser one counts only where it leaves no doubt.
    """
    rows: Array = pd.Index(theirs).get_indexer(ours)

    def is_open() -> bool:
        return bool((rows < 0).any()) and len(np.unique(rows[rows >= 0])) < len(theirs)

    if is_open():
        rows = _with_loose_matches(ours, theirs, rows, name)
    for spelling in (str, _without_suffix, str.casefold):
        if is_open() and any("/" in name or is_image_name(name) for name in (*ours[:100], *theirs[:100])):
            rows = np.where(rows < 0, _by_path_ending(ours, theirs, spelling, set(rows)), rows)
    return rows


def _loose(key: str) -> str:
    """Without its case, the quote that keeps it from being a formula, or the way that a number is written."""
    text = re.sub(r"^'+(?=[=+@-])", "", unicodedata.normalize("NFKC", key).casefold())
    return str(Decimal(text.replace(",", ".")).normalize()) if _NUMBER.fullmatch(text) else text


def _with_loose_matches(ours: Array, theirs: Array, rows: Array, name: str) -> Array:
    codes, distinct = pd.factorize(ours)
    our_keys, their_keys = list(map(_loose, distinct)), list(map(_loose, theirs))
    n_ours, n_theirs = Counter(our_keys), Counter(their_keys)
    places = {key: place for place, key in enumerate(their_keys) if n_ours[key] == n_theirs[key] == 1}
    found: Array = np.where(rows < 0, np.array([places.get(key, -1) for key in our_keys])[codes], rows)
    # If the file has 8 for 008, its 7 may stand for 007 as well as for 7.
    if any(_NUMBER.fullmatch(their_keys[place].lower()) for place in found[found != rows]) and (
        doubtful := [id_ for id_, key in zip(theirs, their_keys, strict=True) if n_ours[key] > 1]
    ):
        raise InputError(
            f"{name}: a spreadsheet has rewritten the ids as numbers, so {listing(doubtful)} could each be several "
            "items. Write them as the target does, in a column formatted as text."
        )
    return found


def _without_suffix(name: str) -> str:
    return name.rpartition(".")[0] if is_image_name(name) else name


def _by_path_ending(ours: Array, theirs: Array, spelling: Callable[[str], str], taken: set[int]) -> Array:
    """Match ``a.jpg`` with ``cat/a.jpg``: by the longest ending of the path that is unique on both sides."""
    our_rows, their_rows = _endings(list(map(spelling, ours))), _endings(list(map(spelling, theirs)))
    rows = np.full(len(ours), -1)
    for ending in sorted(our_rows.keys() & their_rows.keys(), key=len):
        if len(our_rows[ending]) == len(their_rows[ending]) == 1 and their_rows[ending][0] not in taken:
            rows[our_rows[ending][0]] = their_rows[ending][0]
    return rows


def _endings(ids: list[str]) -> dict[str, list[int]]:
    rows: dict[str, list[int]] = {}
    for row, name in enumerate(ids):
        parts = name.split("/")
        for start in range(len(parts))[-32:]:  # an id may be long, and no path
            rows.setdefault("/".join(parts[start:]), []).append(row)
    return rows
