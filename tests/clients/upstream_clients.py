"""HTCondor's real tools and bindings. `.ci/clients` installs them, and names them in two lists like PATH."""

import os
from pathlib import Path

from pools import Pool, need

TOOL_DIRECTORIES = os.environ.get("HTCONDOR_TOOLS", "$HTCONDOR_TOOLS").split(":")
PYTHONS = os.environ.get("HTCONDOR_PYTHONS", "$HTCONDOR_PYTHONS").split(":")


class ClientsPool(Pool):
    """Run by root, HTCondor's clients pose as the condor account. So there, everything sees root as nobody."""

    def __init__(self, root, config=""):
        super().__init__(root, config)
        if os.geteuid() == 0:
            self.prefix = ["unshare", "--user", "--map-user=65534", "--map-group=65534"]


class Tools:
    """tools.q("-af", "ProcId") runs HTCondor's condor_q and gives its output; tools.attempt gives all of the result."""

    def __init__(self, pool, directory):
        self.pool, self.directory = pool, Path(need(f"{directory}/condor_q")).parent

    def attempt(self, name, *argv, **options):
        return self.pool.run(self.directory / f"condor_{name}", *argv, check=False, **options)

    def __getattr__(self, name):
        return lambda *argv, **options: self.pool.out(self.directory / f"condor_{name}", *argv, **options)
