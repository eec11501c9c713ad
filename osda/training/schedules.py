"""Factors that change as a stage goes on. Each takes its progress, from 0 to 1."""

import math


def constant(progress: float) -> float:
    return 1.0


def cosine(progress: float) -> float:
    """From 1 down to 0, so that the last step, which is the result, is a settled one."""
    return (1 + math.cos(math.pi * progress)) / 2


def ramp(progress: float) -> float:
    """From 0 up to 1, and nearly there by half way (Ganin and Lempitsky, 2015)."""
    return math.tanh(5 * progress)
