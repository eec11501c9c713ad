"""Recognizers that make their own examples of unknowns."""
