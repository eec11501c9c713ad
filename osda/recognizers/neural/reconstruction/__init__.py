"""Recognizers that also learn to rebuild their input."""
