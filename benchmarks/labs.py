"""A lab of containers, as the benchmarks that need several hosts drive it."""

import subprocess
import sys
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]


class Lab:
    def __init__(self, name: str) -> None:
        self.name, self.directory = name, Path("/var/lib/pool-lab", name)

    def order(self, *arguments: str) -> None:
        command = [str(CHECKOUT / "lab/lab.py"), "--lab", self.name, *arguments]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)

    def shell(self, host: str, command: str, stdin: bytes = b"") -> str:
        ssh = ["ssh", "-F", f"{self.directory}/ssh_config", host, command]
        return subprocess.run(ssh, input=stdin, stdout=subprocess.PIPE, check=True).stdout.decode()

    def as_user(self, command: str, stdin: bytes = b"") -> str:
        return self.shell("c-head", f"su - user1 -c '{command}'", stdin)

    def site(self, *options: str | Path) -> str:
        command = [
            sys.executable,
            "-m",
            "ansible",
            "playbook",
            "-i",
            self.directory / "inventory",
            *options,
            "site.yml",
        ]
        run = subprocess.run(command, cwd=CHECKOUT, stdin=subprocess.DEVNULL, capture_output=True, text=True)
        if run.returncode:
            sys.exit(run.stdout + run.stderr)
        return run.stdout
