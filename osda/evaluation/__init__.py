"""Metrics, openness and the benchmark runner."""
