"""The hosts of a system pool, each with its own network namespace, accounts and files. Only root can make them."""

import contextlib
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import psutil
from pools import BIN

from pool_daemons.keys import authority

HEAD, WORKER = "192.0.2.1", "192.0.2.2"
CONDOR = 113
ISOLATE = Path(__file__).parent / "daemons/isolated_host.py"
HAND_OVER_A_SOCKET = """\
import _socket as s, sys
made = s.socket(s.AF_UNIX if sys.argv[1] else s.AF_INET)
sys.argv[1] and made.connect(sys.argv[1])
s.socket(fileno=0).sendmsg([b"."], [(s.SOL_SOCKET, s.SCM_RIGHTS, made.fileno().to_bytes(4, sys.byteorder))])
"""
CONFIG = """\
LOCAL_DIR = /srv/pool
POOL_KEY_DIR = /srv/keys
CONDOR_HOST = {head}
NETWORK_HOSTNAME = {name}
NETWORK_INTERFACE = {address}
DAEMON_LIST = MASTER, {daemons}
UID_DOMAIN = pool.test
POOL_JOB_ACCOUNTS = reserved1, reserved2
POOL_WORKGROUPS = ada:optics
NUM_CPUS = 4
MEMORY = 2048
FILESYSTEM_DOMAIN = pool.test
POOL_SHARED_DIRECTORIES = /srv/shared
RUNBENCHMARKS = false
MAIL = /bin/true
"""


class Host:
    def __init__(self, name, address, daemons, **accounts):
        self.name, self.accounts, self.master = name, {"root": 0, "condor": CONDOR, **accounts}, None
        command = ["unshare", "--net", "--mount", sys.executable, ISOLATE]
        command += [f"{user}:{uid}" for user, uid in self.accounts.items()]
        self.holder = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        assert self.holder.stdout.readline() == "ready\n"
        self.files = Path(f"/proc/{self.holder.pid}/root/srv")
        self.keys = self.files / "keys"
        self.write("condor_config", CONFIG.format(head=HEAD, name=name, address=address, daemons=daemons))

    def write(self, name, text, user="root"):
        (path := self.files / name).write_text(text)
        path.chmod(0o755)
        os.chown(path, self.accounts[user], self.accounts[user])

    def enroll(self, signer, roles, name=None):
        authority.enroll(signer, self.keys, name or self.name, roles)
        self.keys.chmod(0o755)
        os.chown(self.keys / "host.key", 0, CONDOR)

    def command(self, user, *argv):
        uid = self.accounts[user]
        enter = ["nsenter", f"--target={self.holder.pid}", "--net", "--mount"]
        become = ["setpriv", f"--reuid={uid}", f"--regid={uid}", "--clear-groups"]
        settle = ["env", "-i", f"--chdir=/srv/home/{user}", "CONDOR_CONFIG=/srv/condor_config"]
        return [*enter, *become, *settle, f"PATH={BIN}:/usr/sbin:/usr/bin:/sbin:/bin", *map(str, argv)]

    def attempt(self, user, *argv):
        return subprocess.run(self.command(user, *argv), capture_output=True, text=True, timeout=60)

    def run(self, user, *argv):
        done = self.attempt(user, *argv)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def refusal(self, user, *argv):
        done = self.attempt(user, *argv)
        assert done.returncode == 1, done.stdout
        return done.stderr

    def socket(self, user, daemon=""):
        """A socket that the user made on this host: connected to a daemon there, or else a new TCP one."""
        path = daemon and f"/srv/pool/log/daemon_sock/{daemon}"
        near, far = socket.socketpair()
        with near, far:
            maker = self.command(user, sys.executable, "-IS", "-c", HAND_OVER_A_SOCKET, path)
            subprocess.run(maker, stdin=far, check=True)
            made = socket.socket(fileno=socket.recv_fds(near, 1, 1)[1][0])
        made.settimeout(60)
        return made

    def submit(self, user, script, settings=""):
        self.write(f"home/{user}/job.sh", f"#!/bin/sh\n{script}\n", user)
        self.write(f"home/{user}/job.sub", f"executable = job.sh\noutput = out\nlog = log\n{settings}\nqueue\n", user)
        return self.run(user, "condor_submit", "-terse", "job.sub").split()[0]

    def output_of(self, user, job):
        self.run(user, "condor_wait", "-wait", "30", "log", job)
        return (self.files / f"home/{user}/out").read_text()

    def log(self, name):
        return (self.files / "pool/log" / name).read_text()

    def start(self):
        self.master = subprocess.Popen(self.command("root", "condor_master", "-f"))

    def stop(self):
        if self.master and self.master.poll() is None:
            self.master.send_signal(signal.SIGQUIT)
            self.master.wait(30)

    def close(self):
        self.stop()
        for log in sorted(self.files.glob("pool/log/*Log")):  # pytest shows these if a test fails
            print(f"{self.name} {log.name}", *log.read_text().splitlines()[-15:], sep="\n  ")
        self.holder.communicate("")

    def accounts_of_processes(self):
        names = {uid: name for name, uid in self.accounts.items()}
        master = psutil.Process(self.master.pid)
        accounts = {}
        for process in [master, *master.children(recursive=True)]:
            with contextlib.suppress(psutil.Error, IndexError):  # it has just ended
                accounts[process.cmdline()[0].strip()] = names[process.uids().real]
        return accounts


def join(near, near_address, far, far_address, name):
    near.run("root", "ip", "link", "add", name, "type", "veth", "peer", name, "netns", far.holder.pid)
    for host, address in ((near, near_address), (far, far_address)):
        host.run("root", "sh", "-c", f"ip address add {address}/24 dev {name} && ip link set {name} up")
