"""A host that runs the distribution's HTCondor. The steps manage it through the same interface as our own daemons."""

import re
import subprocess
from functools import cached_property
from pathlib import Path

import psutil

from pool_daemons import config
from pool_daemons.poolctl.installation import Installation

PROGRAMS = Path("/usr/bin"), Path("/usr/sbin")
MAIN_CONFIG = "/etc/condor/condor_config"
TOKEN = "tokens.d/host"
# A startd divides the machine into slots only when it starts.
SLOT_KNOBS = r"NUM_CPUS|MEMORY|NUM_SLOTS\w*|SLOT_TYPE_\w+|MACHINE_RESOURCE_\w+"
PLAIN_KNOBS = r"DAEMON_LIST|LOG|SPOOL|EXECUTE|NETWORK_\w+|COLLECTOR_HOST|SHARED_PORT_PORT|CONDOR_IDS|BIND_ALL_\w+"


class UpstreamInstallation(Installation):
    def __init__(self, directory: str) -> None:
        super().__init__(directory)
        self.environment["CONDOR_CONFIG"] = MAIN_CONFIG

    @cached_property
    def config(self) -> config.Config:
        """The knobs that the steps use, as HTCondor reads them. Ours could not read all that it can."""
        return config.from_text("\n".join(self._in_force(PLAIN_KNOBS)))

    def program(self, command: str) -> Path:
        return next((path for directory in PROGRAMS if (path := directory / command).exists()), Path(command))

    def master(self) -> psutil.Process | None:
        show = ["systemctl", "show", "--value", "--property=MainPID", "condor"]
        pid = int(subprocess.run(show, capture_output=True, text=True).stdout or 0)
        return psutil.Process(pid) if pid and psutil.pid_exists(pid) else None

    def config_files(self) -> list[Path]:
        return [self.config_file, self.local_dir / "condor_config.local"]

    def started_with(self) -> list[str]:
        token = self.key_dir / TOKEN
        return [*self._in_force(SLOT_KNOBS), token.read_text() if token.exists() else ""]

    def check_draft(self, draft: Path) -> list[str]:
        """site.yml has linted the values, so this is about what only HTCondor knows: its syntax and templates."""
        main = draft.with_name("main")
        main.write_text(f"RELEASE_DIR = /usr\nLOCAL_DIR = /var\ninclude : {draft}\n")
        self.run("condor_config_val", "-root-config", str(main), "DAEMON_LIST")
        return []

    def _in_force(self, names: str) -> list[str]:
        return re.findall(rf"^(?:{names}) = .*", self.run("condor_config_val", "-dump", "-expand"), re.MULTILINE)
