"""Recognizers that fit one support vector machine or plane per class."""
