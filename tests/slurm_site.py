"""A system pool, a one-node Slurm cluster and an sshd, in namespaces with accounts, keys and state of their own.

`ada` submits. She can use Slurm herself, or log in as `bob`, whose home she cannot read.
"""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

from pools import Pool, need, until
from ssh_server import make_key

from pool_daemons.keys import authority

ACCOUNTS = {"condor": 113, "sshd": 114, "ada": 2001, "bob": 2002}
LOCAL, REMOTE = "batch slurm", "batch slurm bob@127.0.0.1"
SLURM_CONF = """\
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmUser=root
AuthInfo=socket={root}/munge.socket
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
StateSaveLocation={root}/slurm-state
SlurmdSpoolDir={root}/slurm-spool
SlurmctldPidFile={root}/slurmctld.pid
SlurmdPidFile={root}/slurmd.pid
SlurmdParameters=config_overrides
ProctrackType=proctrack/pgid
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
DefMemPerCPU=10
MessageTimeout=2
KillWait=1
ReturnToService=2
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1
NodeName={host} NodeAddr=127.0.0.1 CPUs=32 RealMemory=16000
PartitionName=main Nodes=ALL Default=YES State=UP
PartitionName=closed Nodes=ALL State=DOWN
"""
SSHD_CONFIG = """\
ListenAddress 127.0.0.1
HostKey {root}/host_key
PidFile none
PasswordAuthentication no
Subsystem sftp internal-sftp
"""
POOL_CONFIG = """\
PERSONAL_POOL = false
POOL_KEY_DIR = {root}/keys
POOL_GRID_SETUP = export SLURM_CONF={root}/slurm.conf PATH={root}/bin:$PATH
GRIDMANAGER_JOB_PROBE_INTERVAL = 0.3
GRIDMANAGER_GAHP_CALL_TIMEOUT = 6
"""


class SlurmSite(Pool):
    def __init__(self, config=""):
        for program in ("sbatch", "/usr/sbin/slurmctld", "/usr/sbin/slurmd", "/usr/sbin/munged", "/usr/sbin/sshd"):
            need(program)
        root = Path(tempfile.mkdtemp(prefix="slurm-site-"))
        root.chmod(0o755)
        super().__init__(root, POOL_CONFIG.format(root=root) + config)
        isolate = ["unshare", "--net", "--mount", sys.executable, Path(__file__).parent / "daemons/isolated_host.py"]
        isolate += [f"{name}:{uid}" for name, uid in ACCOUNTS.items()]
        self.holder = subprocess.Popen(isolate, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        assert self.holder.stdout.readline() == "ready\n"
        self.homes = Path(f"/proc/{self.holder.pid}/root/srv/home")
        self.prefix = self.enter = ["nsenter", f"--target={self.holder.pid}", "--net", "--mount", "--wd=."]
        self.env |= {"SLURM_CONF": str(root / "slurm.conf"), "PATH": f"{self.env['PATH']}:/usr/sbin:/sbin"}
        self.services = {}

    def __enter__(self):
        try:
            self._start_services()
            authority.create(keys := self.root / "keys")
            authority.enroll(keys, keys, "node.test", ["manager", "submit", "execute"])
            keys.chmod(0o755)
            os.chown(keys / "host.key", 0, ACCOUNTS["condor"])
            os.chown(self.root, ACCOUNTS["condor"], 0)
            self.start()
        except BaseException:
            self.__exit__()
            raise
        uid = ACCOUNTS["ada"]
        self.prefix = [*self.enter, "setpriv", f"--reuid={uid}", f"--regid={uid}", "--clear-groups"]
        self.new_directory()
        return self

    def _start_services(self):
        root = self.root
        # Slurm resolves no address on a host that has only loopback.
        network = "ip link add idle0 type bridge && ip address add 192.0.2.1/32 dev idle0"
        self.as_root("sh", "-c", f"{network} && mount -t tmpfs -o mode=755 tmpfs /run && mkdir /run/sshd")
        (root / "bin").mkdir()
        (root / "slurm.conf").write_text(SLURM_CONF.format(root=root, host=socket.gethostname().partition(".")[0]))
        (root / "sshd_config").write_text(SSHD_CONFIG.format(root=root))
        (root / "munge.key").write_bytes(os.urandom(128))
        ada, bob = self.homes / "ada/.ssh", self.homes / "bob/.ssh"
        ada.mkdir()
        bob.mkdir()
        (ada / "known_hosts").write_text(f"127.0.0.1 {make_key(root / 'host_key')}\n")
        (bob / "authorized_keys").write_text(make_key(ada / "id_ed25519") + "\n")
        self.as_root("sh", "-c", "chown -R ada /srv/home/ada; chown -R bob /srv/home/bob")
        self.start_service("munged")
        until((root / "munge.socket").exists)
        for name in ("slurmctld", "slurmd", "sshd"):
            self.start_service(name)
        until(lambda: "idle" in self.as_root("sinfo", "--partition=main", check=False))

    def start_service(self, name):
        munge = [f"--{kind}-file={self.root}/munge.{kind}" for kind in ("key", "pid", "seed")]
        options = {
            "munged": ["-Ff", f"--socket={self.root}/munge.socket", *munge],
            "sshd": ["-De", "-f", self.root / "sshd_config"],
        }
        with (self.root / f"{name}.log").open("a") as log:
            command = [*self.enter, f"/usr/sbin/{name}", *options.get(name, ["-D"])]
            self.services[name] = subprocess.Popen(command, env=self.env, cwd=self.root, stdout=log, stderr=log)

    def stop_service(self, name):
        service = self.services.pop(name)
        service.terminate()
        service.wait()

    def as_root(self, *argv, check=True):
        command = [*self.enter, *argv]
        return subprocess.run(command, env=self.env, cwd=self.root, capture_output=True, text=True, check=check).stdout

    def new_directory(self):
        self.work = Path(tempfile.mkdtemp(dir=self.root))
        os.chown(self.work, ACCOUNTS["ada"], 0)
        self.work.chmod(0o777)  # so that a job which runs as bob can talk to the test

    def slurm_jobs(self, cluster, columns="%T"):
        """All that Slurm has ever been given for this cluster of ours."""
        lines = self.as_root("squeue", "--all", "--states=all", "--noheader", f"--format=%j {columns}").splitlines()
        return [line.partition(" ")[2] for line in lines if f"-{cluster}." in line.partition(" ")[0]]

    def run_directories(self):
        return list(self.homes.glob("*/.condor/grid/*/*"))

    def __exit__(self, *_):
        try:
            if self.master:
                self.stop()
        finally:
            if "slurmctld" in self.services:
                for user in ("ada", "bob"):
                    self.as_root("scancel", f"--user={user}", check=False)
                until(lambda: not self.as_root("squeue", "--noheader", check=False))
            for name in reversed(list(self.services)):
                self.stop_service(name)
            for log in [*self.root.glob("log/*Log"), *self.root.glob("*.log")]:  # pytest shows these after a failure
                print(log.name, *log.read_text().splitlines()[-12:], sep="\n  ")
            self.holder.communicate("")
            shutil.rmtree(self.root)
