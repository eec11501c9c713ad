"""The page's JavaScript. The files run as one module, so each can use what an earlier one defines."""

import base64
import hashlib
from importlib.resources import files

_FILES = ("page", "names", "work", "picker", "items", "groups", "threshold", "labels_file", "next_round")


def source() -> str:
    return "\n".join((files(__name__) / f"{name}.js").read_text(encoding="utf-8") for name in _FILES)


def permit(script: str) -> str:
    """What a content security policy needs to let this script run, and no other."""
    return f"sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}"
