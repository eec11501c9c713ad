"""Labels that a person typed: which class each one means, and which look like slips."""

import difflib
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import takewhile
from operator import eq, ne
from typing import Any

import numpy as np
import pandas as pd

from osda.core.arrays import Array
from osda.core.errors import InputError, listing, warn
from osda.core.labels import as_labels, is_missing, label_key, match

UNKNOWN_WORDS = ("unknown", "-1")

_MARKED_AS_NEW = re.compile(r"\s*new\s*:\s*(\S.*?)\s*", re.IGNORECASE | re.DOTALL)
# Spaces, underscores and inner hyphens, unless they part two numbers; and the quote that keeps a cell from running.
_SEPARATORS = re.compile(r"(?<=[^\W\d])[\s_-]+(?=\w)|(?<=\d)[\s_-]+(?=[^\W\d])|^'+(?=[=+@-])")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[^\W\d_][^\W\d_A-Z]*")
_LONGEST_COMPARED, _MOST_LOOSELY_COMPARED, _LIKENESS = 100, 20, 0.85


@dataclass(frozen=True)
class TypedNames:
    """Labels in the classes' own spelling.

    Attributes
    ----------
    labels
        ``None`` where there was none.
    respelled
        What was typed, and the name that it was taken for.
    new
        The names that are no class, the commonest first, and whether each was marked as meant, as in ``new: horse``.
    """

    labels: Array
    classes: list[Any]
    respelled: dict[str, str] = field(default_factory=dict)
    new: dict[Any, bool] = field(default_factory=dict)

    @classmethod
    def of(cls, labels: Array, classes: Iterable[Any], unknown_label: Any = "unknown") -> "TypedNames":
        """The words for unknown become ``unknown_label``, unless one of them names a class."""
        found = cls(np.full(len(labels), None, dtype=object), list(classes))
        present = ~is_missing(labels)
        codes, distinct = pd.factorize(labels[present])
        typed = np.array(distinct.tolist(), dtype=object)
        meant = np.array([*found.classes, None], dtype=object)[match(typed, found.classes)]
        by_key = {_key(word): unknown_label for word in (*UNKNOWN_WORDS, unknown_label)}
        by_key |= _without_zeros(found.classes, typed) | {_key(name): name for name in found.classes}
        are_numbers = not any(isinstance(name, str) for name in found.classes)
        for code in np.argsort(-np.bincount(codes), kind="stable"):
            name = typed[code].strip() if isinstance(typed[code], str) else typed[code]
            if meant[code] is None:
                name = mark[1] if (mark := _MARKED_AS_NEW.fullmatch(str(name))) else name
                key = _key(name)
                if is_new := key not in by_key:
                    by_key[key] = int(key) if are_numbers and re.fullmatch(r"0|[1-9][0-9]{0,17}", key) else name
                meant[code] = by_key[key]
                if is_new or meant[code] in found.new:
                    found.new[meant[code]] = found.new.get(meant[code], False) or bool(mark)
            is_same_number = label_key(name) == label_key(meant[code]) and label_key(name).isdecimal()
            if str(name) != str(meant[code]) and not is_same_number and label_key(name) not in UNKNOWN_WORDS:
                found.respelled[str(name)] = str(meant[code])
        found.labels[present] = meant[codes]
        return found

    def slips(self, among_new: bool = True) -> dict[Any, Any]:
        """New names that are one slip of the keyboard from a class or from a commoner new name, with that one."""
        index: dict[str, list[Any]] = defaultdict(list)
        found, new = {}, sorted(self.new, key=lambda name: not self.new[name])
        for name in [*self.classes, UNKNOWN_WORDS[0], *new] if new else []:
            variants = list(_less_a_letter(_key(name)))
            if self.new.get(name) is False:
                near = (other for variant in variants for other in index.get(variant, ()))
                if (other := next((other for other in near if _is_slip(str(name), str(other))), None)) is not None:
                    found[name] = other
            for variant in variants if among_new or name not in self.new else ():
                index[variant].append(name)
        return found

    def refuse_slips(self, where: str, ids: Array | None = None, among_new: bool = True) -> None:
        """``ids`` name the rows, which are otherwise numbered from 0."""
        for name, is_marked in self.new.items():
            if not is_marked and not str(name).strip("? "):
                raise InputError(f"{where}: {name!r} is no class. Leave a label empty if you cannot tell.")
        if slips := self.slips(among_new):
            rows = np.flatnonzero(self.labels == (first := next(iter(slips))))
            raise InputError(
                f"{where}: {_resemblances(slips)} ({'row' if ids is None else 'id'} "
                f"{listing(rows if ids is None else ids[rows], 3)}). Correct the spelling or, if it is a class of its "
                f"own, write it once as 'new: {first}'."
            )

    def warn_of_respellings(self) -> None:
        if pairs := [f"{typed!r} as {meant!r}" for typed, meant in list(self.respelled.items())[:8]]:
            warn(f"Took the label {', '.join(pairs)}{' (and so on)' if len(self.respelled) > len(pairs) else ''}.")

    def warn_of_slips(self) -> None:
        """For a whole truth, whose new classes were named with no thought of the known ones."""
        if slips := self.slips(among_new=False):
            warn(f"Check the spelling: {_resemblances(slips)}, but counts as unknown.")

    def warn_of_likenesses(self) -> None:
        """For new names that resemble a class, too little to be refused: ``bat`` and ``cat``, but not CD8 and CD4."""
        by_key, alike = {_key(name): name for name in self.classes if len(str(name)) <= _LONGEST_COMPARED}, {}
        for name in [name for name, is_marked in self.new.items() if not is_marked][:_MOST_LOOSELY_COMPARED]:
            key = _key(name)
            close = difflib.get_close_matches(key, by_key, 1, _LIKENESS)
            close += [other for other in by_key if len(key) == len(other) == 3 and sum(map(ne, key, other)) == 1]
            if close and re.sub(r"\d", "", key) != re.sub(r"\d", "", close[0]):
                alike[name] = by_key[close[0]]
        if alike:
            warn(f"Check the spelling: {_resemblances(alike)}, but becomes a class of its own.")


def _resemblances(pairs: dict[Any, Any]) -> str:
    first = [f"the label {str(name)!r} is nearly {str(other)!r}" for name, other in list(pairs.items())[:8]]
    return "; ".join(first) + (f"; and {len(pairs) - len(first):,} more" if len(pairs) > len(first) else "")


def _key(name: object) -> str:
    """What ``Worn bearing`` and ``worn_bearing`` share. Single letters keep their case, as in a source."""
    return text if len(text := str(name).strip()) == 1 else _SEPARATORS.sub("", label_key(name))


def _without_zeros(classes: list[Any], typed: Array) -> dict[str, Any]:
    """A spreadsheet saves 007 as 7. Beside an 007 that it has spared, a 7 is another class."""
    padded = as_labels([name for name in classes if re.fullmatch(r"0[0-9]+", str(name))])
    if not len(padded) or (match(padded, typed) >= 0).any():
        return {}
    return {name.lstrip("0") or "0": name for name in padded.tolist()}


def _less_a_letter(key: str) -> Iterator[str]:
    """Two names that are one edit apart share one of these."""
    if len(key) <= _LONGEST_COMPARED:
        yield from dict.fromkeys([key, *(key[:place] + key[place + 1 :] for place in range(len(key)))])


def _is_slip(name: str, other: str) -> bool:
    """A letter added, lost, changed or swapped. Numbers, signs and short codes differ by one on purpose."""
    a, b = _key(name), _key(other)
    start = sum(takewhile(bool, map(eq, a, b)))
    end = sum(takewhile(bool, map(eq, a[start:][::-1], b[start:][::-1])))
    typed, meant = a[start : len(a) - end], b[start : len(b) - end]
    if max(len(typed), len(meant)) > 1 and not (len(typed) == 2 and typed == meant[::-1]):
        return False
    if re.fullmatch(r"[\d+-]*", typed + meant) or a[start - 1 : start].isdecimal():
        return False
    if any(unicodedata.east_asian_width(sign) == "W" for sign in typed + meant):  # each is a word, or a syllable
        return False
    words, other_words = ({word.casefold() for word in _WORD.findall(text)} for text in (name, other))
    changed = [word for word in words ^ other_words if not re.fullmatch("[ivx]+", word)]
    longest = max(map(len, changed), default=0 if words != other_words else len(a))
    return longest > (3 if len(typed) == len(meant) == 1 else 2)
