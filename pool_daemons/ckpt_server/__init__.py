"""Keeps standard jobs' checkpoints, so that they need not pass through the submit host."""
