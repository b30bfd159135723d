"""A running pool gains every optional service, uses each, and loses them again. The tests run in order."""

import os
import subprocess
import sysconfig
from pathlib import Path

import pytest

POOL = "/usr/local/condor"
LOCAL = f"{POOL}/hosts/config-local"
HEAD, OUTSIDE = "192.168.56.210", "192.168.56.1"
PLAIN = {"manager": ["c-head"], "submit": ["c-head", "c-wn1"], "execute": ["c-wn1"]}
FIREWALL = """table inet filter { chain input { type filter hook input priority 0; policy drop;
ct state established accept; iif lo accept; tcp dport 22 accept; }; }"""
COUNTER = """#include <stdio.h>
#include <unistd.h>
int main(void) { int n = 0; while (access("/tmp/go", F_OK)) { usleep(100000); n++; } printf("%d", n > 0); }"""


class Outsider:
    """Someone on the lab's bridge, with our commands and nothing else."""

    def __init__(self, home):
        self.home = home
        self.namespace = f"--net=/run/netns/pool-lab-{os.environ['POOL_LAB']}"

    def run(self, command, *words):
        program = Path(sysconfig.get_path("scripts"), command)
        how = {"cwd": self.home, "env": {"HOME": self.home, "PATH": os.defpath}, "timeout": 90}
        return subprocess.run(["nsenter", self.namespace, program, *words], capture_output=True, text=True, **how)

    def out(self, *words):
        done = self.run(*words)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def get(self, path):
        script = "import http.client as h, sys; c = h.HTTPConnection(sys.argv[1], timeout=10); "
        script += "c.request('GET', sys.argv[2]); print(c.getresponse().read().decode())"
        return self.run("python", "-c", script, f"{HEAD}:9680", path).stdout


@pytest.fixture(scope="module")
def outsider(tmp_path_factory):
    return Outsider(tmp_path_factory.mktemp("outsider"))


@pytest.fixture(scope="module", autouse=True)
def settings(pool):
    pool.regroup(**PLAIN, gateway=["c-head"], checkpoint=["c-wn2"])
    pool.host_variables["c-head"] = {"pool_packages": ["gcc", "libc6-dev"]}
    pool.variables |= {
        "pool_source": str(pool.source("release")),
        "pool_java": True,
        "pool_web": True,
        "pool_web_listen": HEAD,
        "pool_web_networks": [OUTSIDE],
        "pool_gateway_networks": [OUTSIDE],
        "pool_gateway_map": [{"identity": "guest@site.example", "account": "user1"}],
    }


def test_services_are_added_to_a_running_pool_and_a_rerun_changes_nothing(pool):
    pool.regroup(**PLAIN)
    pool.play("site", pool_java=False, pool_web=False)
    pool.shell("c-head", f"echo '{FIREWALL}' > /etc/nftables.conf; systemctl enable --now nftables")
    pool.regroup(**PLAIN, gateway=["c-head"], checkpoint=["c-wn2"])
    pool.play("site", "--check")
    output = pool.play("site")
    for daemons in "schedd gateway web", "startd java", "master ckpt_server storage":
        assert daemons in output
    assert "WARNING" not in output
    assert pool.play("site").count("changed=0") == 3


def test_a_java_job_runs(pool):
    source = "class Hello { public static void main(String[] words) { System.out.print(6 * 7); } }"
    job = r"universe = java\nexecutable = Hello.class\narguments = Hello\noutput = out\nlog = log\nqueue\n"
    script = f"""echo '{source}' > Hello.java; java -m jdk.compiler/com.sun.tools.javac.Main Hello.java
        printf '{job}' | condor_submit >&2 && condor_wait -wait 90 log >&2 && cat out"""
    assert pool.host("c-wn1").check_output("su - user1 -c %s", script) == "42"
    assert not pool.host("c-head").exists("java")


def test_the_page_shows_the_pool_from_an_account_of_its_own(pool, outsider):
    assert "c-wn1.lab.test" in outsider.get("/machines")
    assert pool.shell("c-head", "ps -o user:20= $(systemctl show --value -p MainPID condor-web)") == "condor-web"
    libraries = f"ls {POOL}/current/lib/*/site-packages"
    assert ["aiohttp" in pool.shell(name, libraries).split() for name in ("c-head", "c-wn1")] == [True, False]


def test_an_outsider_submits_through_the_gateway_until_banned(pool, outsider):
    tokens = outsider.home / ".condor/tokens.d"
    tokens.mkdir(parents=True)
    (tokens / "pool").touch(0o600)
    (tokens / "pool").write_text(pool.shell("c-head", "condor_token_create -identity guest@site.example"))
    (outsider.home / "job.sh").write_text("#!/bin/sh\nhostname; id -un\n")
    (outsider.home / "job.sub").write_text("executable = job.sh\noutput = out\nlog = log\nqueue\n")
    cluster = outsider.out("condor_submit", "-remote", HEAD, "-terse", "job.sub").partition(".")[0]
    outsider.out("condor_wait", "-wait", "60", "log", cluster)
    outsider.out("condor_transfer_data", "-name", HEAD, cluster)
    assert (outsider.home / "out").read_text().split() == ["c-wn1", "user1"]
    outsider.out("condor_rm", "-name", HEAD, cluster)

    pool.shell("c-head", f"echo other@site.example >> {POOL}/etc/gateway.ban; chmod 644 {POOL}/etc/keys/tokens/POOL")
    pool.play("site", "--limit", "c-head", pool_gateway_bans=["guest@site.example"])
    assert "is banned" in outsider.run("condor_q", "-name", HEAD).stderr
    assert "other@site.example" in pool.shell("c-head", f"cat {POOL}/etc/gateway.ban")
    assert pool.shell("c-head", f"stat -c '%U:%G %a' {POOL}/etc/keys/tokens/POOL") == "root:condor 640"


def test_a_checkpoint_goes_to_the_server_which_is_not_removed_under_it(pool):
    description = r"universe = standard\nexecutable = count\noutput = count.out\nlog = jobs.log\nqueue\n"
    pool.as_user(f"echo '{COUNTER}' > count.c; condor_compile cc -o count count.c")
    job = pool.as_user(f"printf '{description}' | condor_submit -terse").partition(".")[0]
    pool.wait_for(lambda: pool.as_user(f"condor_q {job} -af JobStatus") == "2")

    def has_checkpointed():
        pool.shell("c-wn1", "condor_checkpoint")
        return pool.as_user(f"condor_q {job} -af LastCkptServer") == "c-wn2.lab.test"

    pool.wait_for(has_checkpointed)
    assert pool.shell("c-wn2", f"stat -c '%U %a' {LOCAL}/checkpoints") == "condor 700"
    assert "c-wn2: it holds jobs' checkpoints" in pool.play("remove-node", pool_node="c-wn2", fails=True)
    pool.shell("c-wn1", "touch /tmp/go")
    pool.as_user(f"condor_wait -wait 60 jobs.log {job}")
    assert pool.as_user("cat count.out") == "1"
    pool.wait_for(lambda: not pool.shell("c-wn2", f"find {LOCAL}/checkpoints -type f"))


def test_an_upgrade_takes_the_page_along(pool, outsider):
    newer = Path(pool.variables["pool_source"])
    with (newer / "pool_daemons/__init__.py").open("a") as package:
        package.write("# A later release.\n")
    before = pool.shell("c-head", f"readlink {POOL}/current")
    pool.play("upgrade")
    release = pool.shell("c-head", f"readlink {POOL}/current")
    assert release != before
    assert release in pool.shell("c-head", "cat /proc/$(systemctl show --value -p MainPID condor-web)/maps")
    pool.wait_for(lambda: "c-wn1.lab.test" in outsider.get("/machines"))


def test_services_are_taken_away(pool):
    pool.play("remove-node", pool_node="c-wn2")
    assert "CKPT_SERVER" not in pool.shell("c-wn1", f"cat {LOCAL}/condor_config.local")
    pool.regroup(**PLAIN)
    assert "gateway" not in pool.play("site").partition("DAEMONS")[2]
    assert not pool.host("c-head").run("pgrep condor_gateway").succeeded
    pool.play("uninstall", pool_purge=True)
    head = pool.host("c-head")
    assert not (head.service("condor-web").is_running or head.user("condor-web").exists or head.file(POOL).exists)
    assert pool.shell("c-head", "grep -rl pool-daemons /etc || true") == ""
