"""The words of a target's texts, as measures that can tell a group."""

import re
from collections import Counter
from collections.abc import Iterator

import numpy as np
import pandas as pd

from osda.core.arrays import Array
from osda.data.cells import to_text
from osda.evaluation.report.markers import Measures

MOST_WORDS = 1500
_MOST_CHARACTERS = 2000
# A word is what lies between spaces and punctuation, since \w would cut Indic words at their vowels. Chinese and
# Japanese have no spaces, so each pair of characters counts as one.
_UNSPACED = r"\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[^\s!-/:-@\[-`{{-¿\u0964\u2000-\u206f\u3000-\u303f\uff00-\uff20{_UNSPACED}]{{2,}}")
_PAIR = re.compile(rf"(?=([{_UNSPACED}]{{2}}))")


def word_measures(texts: pd.Series, rows: Array) -> Iterator[Measures]:
    """Which of these rows hold each word that several of them do."""
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    openings = (text[:_MOST_CHARACTERS].lower() for text in to_text(texts.iloc[rows]))
    bags = [sorted({*_WORD.findall(text), *_PAIR.findall(text)} - ENGLISH_STOP_WORDS) for text in openings]
    common = [word for word, count in Counter(w for bag in bags for w in bag).most_common(MOST_WORDS) if count > 1]
    places, values = {word: place for place, word in enumerate(common)}, np.zeros((len(rows), len(common)))
    for row, bag in enumerate(bags):
        values[row, [places[word] for word in bag if word in places]] = 1
    yield Measures(values, np.array(common, dtype=object), np.zeros(len(common), int), are_shares=True)
