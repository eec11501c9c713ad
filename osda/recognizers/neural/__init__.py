"""Recognizers that train a network."""

METHODS: dict[str, str] = {}
