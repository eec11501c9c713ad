"""Embedding of images and text, and its cache."""
