"""How commands and daemons reach and trust one another, and the messages that they share."""
