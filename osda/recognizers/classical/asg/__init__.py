"""Adversarial sample generation: the search for samples, and the machines that learn from them."""
