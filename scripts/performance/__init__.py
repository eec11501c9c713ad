"""Times each feature through Python and the command line, beside its baseline. See docs/performance.md."""
