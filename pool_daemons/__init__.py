"""HTCondor-compatible daemons and commands that react to events instead of timers."""

__version__ = "0.3.0"

# Clients choose protocols and features by this level; it is not the product's own version.
CONDOR_VERSION = f"$CondorVersion: 25.0.0 2027-01-02 BuildID: pool-daemons-{__version__} $"
