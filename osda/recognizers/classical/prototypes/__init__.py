"""Recognizers that sum up each class in a few centres."""
