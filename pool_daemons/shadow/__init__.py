"""Reads and writes one user's files and logs on the submit host, as that user."""
