"""The sets on disk, a directory for each submit host. That host's schedd decides what stays and who may touch it."""

import os
import re
import shutil
from collections import defaultdict

from pool_daemons.classad import WireAd
from pool_daemons.errors import PoolError
from pool_daemons.wire.checkpoints import Holding, Holdings, MoveSet

JOB = re.compile(r"[0-9]{1,18}\.[0-9]{1,18}")
HOST = re.compile(r"\w[\w.:-]{0,252}")


class Shelves:
    def __init__(self, directory: str) -> None:
        self.directory = directory
        self.holdings: dict[str, dict[str, Holding]] = {}  # by submit host and job
        self.sizes: defaultdict[tuple[str, str], dict[int, int]] = defaultdict(dict)  # the same, then by number
        os.makedirs(directory, 0o700, exist_ok=True)
        os.chmod(directory, 0o700)
        for host in (entry for entry in os.scandir(directory) if entry.is_dir() and entry.name != "lost+found"):
            for entry in os.scandir(host.path):
                job, _, number = entry.name.rpartition(".")
                if number == "part":
                    os.unlink(entry.path)
                elif JOB.fullmatch(job) and number.isdecimal():
                    self.sizes[host.name, job][int(number)] = entry.stat().st_size

    def path(self, host: str, job: str, number: int) -> bytes:
        return os.fsencode(f"{self.directory}/{host}/{job}.{number}")

    def apply(self, host: str, message: Holdings) -> list[bytes]:
        """Returns the paths of the sets that are no longer wanted."""
        if not HOST.fullmatch(host) or not all(JOB.fullmatch(holding.job) for holding in message.holdings):
            raise PoolError(f"{host} named something that is not a job")
        if message.complete:
            self.holdings[host] = {}
        known = self.holdings.setdefault(host, {})
        for holding in message.holdings:
            known[holding.job] = holding
            if not (holding.kept or holding.coming):
                del known[holding.job]
        named = [(host, holding.job) for holding in message.holdings]
        unwanted = []
        for key in [key for key in self.sizes if key[0] == host] if message.complete else named:
            holding, sizes = known.get(key[1], Holding("")), self.sizes.pop(key, {})
            wanted = {number: size for number, size in sizes.items() if number in (holding.kept, holding.coming)}
            unwanted += [self.path(*key, number) for number in sizes.keys() - wanted.keys()]
            if wanted:
                self.sizes[key] = wanted
        return unwanted

    def allows(self, worker: str, move: MoveSet) -> bool:
        holding = self.holdings.get(move.submit_host, {}).get(move.job)
        if holding is None or holding.worker != worker or move.number <= 0:
            return False
        return move.number == (holding.coming if move.direction == "put" else holding.kept)

    def ad(self) -> WireAd:
        sizes = [size for numbered in self.sizes.values() for size in numbered.values()]
        free = shutil.disk_usage(self.directory).free
        return {"Disk": free // 1024, "NumCheckpoints": len(sizes), "CheckpointsSize": sum(sizes) // 1024}
