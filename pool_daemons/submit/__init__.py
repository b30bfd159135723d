"""The submit language: `Submission(text, path, config, directory).clusters(new_cluster)` yields the jobs."""

from pool_daemons.submit.clusters import Cluster, Submission

__all__ = ["Cluster", "Submission"]
