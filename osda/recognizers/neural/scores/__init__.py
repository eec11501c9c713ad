"""Unknown scores on the outputs of any trained classifier. Only a network imports torch."""
