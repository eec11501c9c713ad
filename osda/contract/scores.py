"""What a method says of each row, and the one rule that turns it into a decision."""

from dataclasses import dataclass, fields, replace

import numpy as np

from osda.core.arrays import Array


@dataclass(frozen=True)
class Scores:
    """A method's raw answer for n rows and K known classes.

    Attributes
    ----------
    known : ndarray of shape (n, K)
        The probability of each class, given that the row is known. Rows sum to 1.
    unknown : ndarray of shape (n,)
        Finite, and higher for a row that is more likely unknown.
    unknown_probability : ndarray of shape (n,), optional
        For a method that models it. Otherwise it follows from how far ``unknown`` lies from the threshold.
    group : ndarray of shape (n,), optional
        The likely new class of each row, numbered from 0, were the row unknown.
    given : ndarray of shape (n,), optional
        Not for a method to set: the code of the label that the user gave each row, K for unknown, or -1.
    """

    known: Array
    unknown: Array
    unknown_probability: Array | None = None
    group: Array | None = None
    given: Array | None = None

    @classmethod
    def concatenate(cls, parts: "list[Scores]") -> "Scores":
        present = [field.name for field in fields(cls) if getattr(parts[0], field.name) is not None]
        return cls(**{name: np.concatenate([getattr(part, name) for part in parts]) for name in present})

    def with_given(self, codes: Array, threshold: float, scale: float) -> "Scores":
        """Sure of the given labels. An unknown score that contradicts one moves to just past the threshold."""
        if (codes < 0).all():
            return self
        is_unknown = codes == self.known.shape[1]
        is_known = (codes >= 0) & ~is_unknown
        known, unknown = self.known.copy(), self.unknown.astype(float)
        known[is_known] = codes[is_known, None] == np.arange(known.shape[1])
        if np.isfinite(threshold):
            margin, is_rejected = 1e-6 * max(abs(threshold), scale), unknown > threshold
            unknown[is_known & is_rejected] = threshold - margin
            unknown[is_unknown & ~is_rejected] = threshold + margin
        return replace(self, known=known, unknown=unknown, given=codes)

    def overruled(self, unknown: Array) -> Array:
        """Whether, or how probably, each row is unknown, with the user's word in place of the method's."""
        return unknown if self.given is None else np.where(self.given < 0, unknown, self.given == self.known.shape[1])

    def probabilities(self, threshold: float, scale: float) -> Array:
        """Shape (n, K + 1), with unknown last. ``scale`` is the change in score that multiplies its odds by e."""
        if self.unknown_probability is not None:
            unknown = self.unknown_probability
        else:
            # Odds against the best class, so that the likeliest column is the label that the threshold gives.
            odds = self.known.max(axis=1) * np.exp(np.clip((self.unknown - threshold) / scale, -30, 30))
            unknown = odds / (1 + odds)
        unknown = self.overruled(unknown)
        return np.column_stack([self.known * (1 - unknown)[:, None], unknown])


@dataclass(frozen=True)
class Decisions:
    """One entry per row. ``group`` is -1 for a known row, and for a method that finds no groups."""

    label: Array
    confidence: Array
    unknown_score: Array
    nearest_class: Array
    group: Array

    @classmethod
    def of(cls, scores: Scores, labels: Array, threshold: float, scale: float) -> "Decisions":
        nearest = scores.known.argmax(axis=1)
        rejected = scores.overruled(scores.unknown > threshold)
        codes = np.where(rejected, len(labels) - 1, nearest)
        confidence = scores.probabilities(threshold, scale)[np.arange(len(codes)), codes]
        group = np.where(rejected, -1 if scores.group is None else scores.group, -1)
        return cls(labels[codes], confidence, scores.unknown, labels[nearest], group)

    @classmethod
    def concatenate(cls, parts: "list[Decisions]") -> "Decisions":
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))
