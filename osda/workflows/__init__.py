"""Whole jobs on raw inputs. Each command is a thin call of one of these."""
