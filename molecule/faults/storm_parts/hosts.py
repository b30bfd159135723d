"""The lab's hosts: installing the pool on them, and running commands there."""

import json
import subprocess
import sys
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[3]
HEAD = "c-head"
USER = "user1"
# Memory limits a worker to four ordinary jobs, so that a core is always free for a probe.
CONFIG = {"NUM_CPUS": 5, "MEMORY": 4 * 256 + 128}


class Hosts:
    def __init__(self, lab: str, workers: int) -> None:
        self.name = lab
        self.directory = Path("/var/lib/pool-lab", lab)
        self.workers = [f"c-wn{number}" for number in range(1, workers + 1)]

    def lab(self, *words: str) -> None:
        subprocess.run([CHECKOUT / "lab/lab.py", "--lab", self.name, *words], check=True, stdout=subprocess.DEVNULL)

    def install(self) -> None:
        self.lab("up", HEAD, *self.workers)
        playbook = [str(Path(sys.executable).with_name("ansible-playbook")), "-i", str(self.directory / "inventory")]
        command = [*playbook, "site.yml", "-e", json.dumps({"pool_config": CONFIG})]
        result = subprocess.run(command, cwd=CHECKOUT, stdin=subprocess.DEVNULL, capture_output=True, text=True)
        if result.returncode:
            sys.exit(f"site.yml failed:\n{result.stdout[-5000:]}{result.stderr}")

    def ssh(self, host: str, *options: str) -> list[str]:
        """Over a connection that stays open, so that logging in is no part of a measured time."""
        shared = ["-o", "ControlMaster=auto", "-o", "ControlPersist=60", "-S", str(self.directory / f"storm-{host}")]
        return ["ssh", "-F", str(self.directory / "ssh_config"), *shared, *options, host]

    def wait_for_boot(self, host: str) -> None:
        self.run(host, "systemctl is-system-running --wait || true")

    def hang_up(self, host: str) -> None:
        subprocess.run(self.ssh(host, "-O", "exit"), capture_output=True)

    def run(self, host: str, script: str, as_user: bool = False) -> str:
        shell = f"cd ~{USER} && runuser -u {USER} -- sh -e" if as_user else "sh -e"
        result = subprocess.run([*self.ssh(host), shell], input=script, capture_output=True, text=True)
        if result.returncode:
            raise RuntimeError(f"on {host}, this failed:\n{script[:500]}\n{result.stdout}{result.stderr}")
        return result.stdout
