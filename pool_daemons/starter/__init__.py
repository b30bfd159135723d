"""Builds and removes one account's scratch directories on the execute host, as that account."""
