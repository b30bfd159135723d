"""Batch scripts: reading those written for PBS and Slurm, and writing the shell text that runs a job."""
