"""How open a target is, in the three senses that the field uses."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Openness:
    """With K known classes, of which P occur in the target beside M unknown ones.

    Attributes
    ----------
    scheirer
        ``1 - sqrt(2K / (2K + M))``.
    classes
        ``M / (P + M)``, the share of the target's classes that are unknown.
    items
        The share of the target's items that are unknown.
    """

    scheirer: float
    classes: float
    items: float

    @classmethod
    def of(cls, n_known: int, n_present: int, n_unknown: int, unknown_items: float) -> "Openness":
        scheirer = 1 - math.sqrt(2 * n_known / (2 * n_known + n_unknown))
        return cls(scheirer, n_unknown / (n_present + n_unknown), unknown_items)
