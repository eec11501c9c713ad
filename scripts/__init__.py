"""Transfer and benchmark scripts over the public API."""
