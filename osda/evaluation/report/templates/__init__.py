"""The report's Jinja templates and its style sheets."""
