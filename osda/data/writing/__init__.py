"""Tables as files of each format, and answers added to the user's own."""
