"""What every method has in common: the estimator, its inputs and its answers."""
