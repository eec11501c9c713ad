"""The tables and figures that papers print, from a benchmark's stored results."""
