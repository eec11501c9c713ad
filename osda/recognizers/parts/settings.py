"""A range that several recognizers' settings take."""

from typing import Annotated, TypeAlias

from annotated_types import Gt, Lt

# A probability or share that can be neither 0 nor 1.
Level: TypeAlias = Annotated[float, Gt(0), Lt(1)]
