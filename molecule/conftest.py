"""Drives a scenario's lab as an administrator and a user would."""

import json
import os
import shutil
import subprocess
import time
from pathlib import Path

import pytest
import testinfra

CHECKOUT = Path(__file__).resolve().parents[1]


class Pool:
    def __init__(self, lab, scratch):
        self.directory = Path("/var/lib/pool-lab", lab)
        self.inventory = self.directory / "inventory"
        self.scratch = scratch
        self.variables = {}  # for every host, from here on
        self.host_variables = {}

    def lab(self, *arguments):
        subprocess.run([CHECKOUT / "lab/lab.py", *arguments], check=True)

    def regroup(self, **groups):
        """From here on the pool has these groups, instead of the lab's."""
        listing = json.loads((self.directory / "inventory/hosts.json").read_text())
        listing["all"]["children"] = {name: {"hosts": dict.fromkeys(hosts)} for name, hosts in groups.items()}
        self.inventory = self.scratch / "inventory"
        if not self.inventory.exists():
            self.inventory.mkdir()
            (self.inventory / "group_vars").symlink_to(self.directory / "inventory/group_vars")
        (self.inventory / "hosts.json").write_text(json.dumps(listing))

    def host(self, name):
        return testinfra.get_host(f"ssh://{name}", ssh_config=str(self.directory / "ssh_config"), controlpersist=0)

    def shell(self, name, command):
        return self.host(name).check_output("sh -ec %s", command)

    def as_user(self, command, user="user1"):
        return self.host("c-head").check_output("su - %s -c %s", user, command)

    def play(self, playbook, *arguments, fails=False, **variables):
        """Returns the output with its white space folded, since Ansible wraps long messages."""
        extra = self.scratch / "extra.json"
        extra.write_text(json.dumps({"all": {"hosts": self.host_variables, "vars": self.variables}}))
        command = ["ansible-playbook", "-i", self.inventory, "-i", extra, f"playbooks/{playbook}.yml"]
        result = subprocess.run(
            [*command, "-e", json.dumps(variables), *arguments],
            cwd=CHECKOUT,
            env=os.environ | {"ANSIBLE_NOCOLOR": "1", "ANSIBLE_FORCE_COLOR": "0"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        print(result.stdout)
        assert bool(result.returncode) == fails
        return " ".join(result.stdout.split())

    def wait_for(self, condition, seconds=60):
        deadline = time.monotonic() + seconds
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.5)

    def workers(self):
        return sorted({name.partition(".")[0] for name in self.as_user("condor_status -af Machine").split()})

    def master_pid(self, name):
        return int(self.shell(name, "systemctl show --value --property MainPID condor"))

    def submit(self, script, worker="", user="user1", hold=False):
        lines = ["executable = /bin/sh", "input = job.sh", "output = job.$(Cluster).out", "log = jobs.log"]
        lines += [f'requirements = Machine == "{worker}.lab.test"'] if worker else []
        lines += [f"hold = {hold}", "queue"]
        self.as_user(f"cat > job.sh <<'END'\n{script}\nEND\ncat > job.sub <<'END'\n" + "\n".join(lines) + "\nEND", user)
        return self.as_user("condor_submit -terse job.sub", user).partition(".")[0]

    def start_job(self, worker):
        """A job that runs until `release_job`."""
        job = self.submit("touch /tmp/started; until [ -e /tmp/go ]; do sleep 0.2; done; rm /tmp/started", worker)
        self.wait_for(lambda: self.host(worker).file("/tmp/started").exists)
        return job

    def release_job(self, worker):
        self.shell(worker, "touch /tmp/go; while [ -e /tmp/started ]; do sleep 0.2; done; rm /tmp/go")

    def finish(self, job, user="user1"):
        """Waits for the job, checks that it succeeded at its first start, and returns its output."""
        self.as_user(f"condor_wait -wait 60 jobs.log {job}", user)
        assert self.as_user(f"condor_history {job} -af ExitCode NumJobStarts", user) == "0 1"
        return self.as_user(f"cat job.{job}.out", user)

    def source(self, name):
        """A copy of the code, to make another release from."""
        copy = self.scratch / name
        shutil.copytree(CHECKOUT / "pool_daemons", copy / "pool_daemons")
        for file in "pyproject.toml", "requirements.lock":
            shutil.copy(CHECKOUT / file, copy)
        return copy


@pytest.fixture(scope="session")
def pool(tmp_path_factory):
    return Pool(os.environ["POOL_LAB"], tmp_path_factory.mktemp("pool"))
