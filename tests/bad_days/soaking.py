"""An eight-slot pool under a long, mixed load, and what its processes hold."""

import contextlib
import os
import shutil
import signal
import subprocess
import sys

import psutil
from pools import BIN, Pool, until

DAEMONS = ("master", "collector", "negotiator", "schedd", "startd")
# The daemons are forks of the master, so each inherits this way of asking how many objects it has.
COUNTING_MASTER = """
import gc, os, runpy, signal, sys

def count(*_):
    from pool_daemons.classad.parser import forget_parsed  # as the daemons do each minute
    forget_parsed()
    gc.collect()
    os.symlink(str(sys.getallocatedblocks()), f"{os.environ['HOME']}/objects.{os.getpid()}")

signal.signal(signal.SIGUSR2, count)
del sys.argv[0]
runpy.run_path(sys.argv[0], run_name="__main__")
"""
KINDS = [
    "executable = /bin/true",
    "executable = /bin/true\nrequest_memory = {memory}\nrank = Memory * {serial}\npriority = {serial}",
    "executable = /bin/cat\ninput = data\noutput = out.{serial}.$(Process)\nshould_transfer_files = yes",
    "executable = /bin/true\nmax_materialize = 3\n+Tag{serial} = $(Process)\nbatch_name = batch{serial}",
    "executable = /bin/true\nperiodic_remove = NumJobStarts > {serial} + 5\naccounting_group = group{group}",
    "executable = /bin/true\nconcurrency_limits = licence{group}\nkeep_claim_idle = 1",
    "executable = /bin/echo\narguments = $$(Name) {serial}\nrequirements = Cpus < {serial} + 100",
    "executable = /bin/true\nhold = true\n+Later = true",
]
ODD_KINDS = [
    "executable = /bin/false\nmax_retries = 1",
    "executable = /bin/true\nuniverse = local",
    "executable = /bin/sleep\narguments = 600\n+Doomed = true",
    "executable = /bin/true\nrequirements = false\n+Doomed = true",
    "executable = /bin/true\nshould_transfer_files = yes\ntransfer_output_files = x\nperiodic_remove = JobStatus == 5",
]


class SoakedPool(Pool):
    def __init__(self, root):
        super().__init__(root, "NUM_CPUS = 8\nMEMORY = 8192\nDISK = 100000000\nPOLLING_INTERVAL = 5")
        self.serial = self.jobs = 0

    def start(self):
        command = [sys.executable, "-c", COUNTING_MASTER, BIN / "condor_master", "-f"]
        self.master = subprocess.Popen(command, env=self.env, stdin=subprocess.DEVNULL)
        until(lambda: self.run("condor_status", "-af", "Name", check=False).stdout)

    def round(self, clusters_of_a_kind, size):
        """Submits jobs, bothers them as users do, and waits until the queue is empty."""
        self.work = self.root / f"round{self.serial}"
        self.write("data", "data\n" * 1000)
        names = []
        for kind, count in [(kind, size) for kind in KINDS] * clusters_of_a_kind + [(kind, 1) for kind in ODD_KINDS]:
            self.serial, self.jobs = self.serial + 1, self.jobs + count
            text = kind.format(serial=self.serial, memory=100 + self.serial * 101 % 300, group=self.serial % 3)
            names.append(self.write(f"{self.serial}.sub", f"{text}\nlog = job.log\nqueue {count}\n"))
        for name in names:
            self.run("condor_submit", name)
        self.run("condor_qedit", "-constraint", "Later", f"Edited{self.serial}", "1")
        self.run("condor_release", "-constraint", "Later")
        for command in ("q", "q -json", "q -better-analyze:summary", "status", "userprio", "history -limit 50"):
            self.run(*f"condor_{command}".split())
        until(lambda: self.out("condor_q", "-run", "-constraint", "Doomed && JobUniverse == 5", "-af", "ProcId"), 300)
        self.run("condor_vacate_job", "-constraint", "Doomed")
        self.run("condor_rm", "-constraint", "Doomed")
        self.run("condor_wait", "job.log")
        until(lambda: set(self.out("condor_status", "-af", "State").split()) == {"Unclaimed"})
        finished, self.work = self.work, self.root
        shutil.rmtree(finished)

    def census(self):
        """Each process's private bytes, descriptors and, for the daemons that can be asked, objects."""
        found = {}
        for process in [psutil.Process(self.master.pid), *self.processes()]:
            with contextlib.suppress(psutil.NoSuchProcess):
                if (name := process.name().removeprefix("condor_")) != process.name():
                    objects = self.objects_of(process) if name in DAEMONS else 0
                    found[name] = process.memory_full_info().uss, process.num_fds(), objects
        return found

    def objects_of(self, process):
        process.send_signal(signal.SIGUSR2)
        until((answer := self.root / f"objects.{process.pid}").is_symlink)
        count = int(os.readlink(answer))
        answer.unlink()
        return count
