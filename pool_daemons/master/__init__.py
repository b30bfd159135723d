"""Starts and restarts the other daemons, and owns the pool's port."""
