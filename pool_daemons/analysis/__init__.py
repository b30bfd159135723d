"""Why a job does not run, worked out from its ad and the slots' ads."""

from pool_daemons.analysis.obstacles import never_runs

__all__ = ["never_runs"]
