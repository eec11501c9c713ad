"""What an adapted model carries from one batch of data to the next."""
