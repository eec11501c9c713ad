"""Recognizers that need no network."""

_CLASSES = {
    "one-vs-set": "machines.one_vs_set:OneVsSet",
}

METHODS = {name: f"{__name__}.{path}" for name, path in _CLASSES.items()}
