"""Recognizers that change a classifier's last layer or its loss."""
