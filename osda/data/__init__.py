"""Readers for each kind of input, and the steps from raw items to features."""
