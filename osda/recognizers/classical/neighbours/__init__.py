"""Recognizers that judge a row by its distances to the source rows."""
