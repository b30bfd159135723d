"""The gridmanager: it runs as a user, and has Slurm run that user's jobs, here or over SSH."""
