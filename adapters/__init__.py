"""Methods that learn from the unlabelled target, one file each."""
