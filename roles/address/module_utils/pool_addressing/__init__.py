"""Giving a host a fixed address. Runs under the host's own Python, which may be as old as 3.8."""
