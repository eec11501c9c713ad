"""The default method."""

from .method import GraphAnchors

__all__ = ["GraphAnchors"]
