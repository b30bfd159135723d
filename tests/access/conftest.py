import contextlib
import os
import shutil

import pytest
from access.callers import Ours, Theirs
from gateway.gateway_site import GATE, LAPTOP, Laptop
from hosts import HEAD, WORKER, Host, join
from pools import until

from pool_daemons.keys import authority

HEAD_SETTINGS = """\
ETC = /srv
POOL_CEDAR_REMOTE_TOKENS = true
IMMUTABLE_JOB_ATTRS = Project
PROTECTED_JOB_ATTRS = Budget
MAIL = /srv/mailer
"""
MAILER = '#!/bin/sh\n{ printf "%s\\n" "$@"; cat; } > "$HOME/draft" && mv "$HOME/draft" "$HOME/letter"\n'


class Site:
    """worker -- head (manager, schedd and gateway) -- outside, which has no daemon and no keys."""

    def __init__(self, head, worker, outside):
        self.head, self.worker, self.outside = head, worker, outside
        self.root = Ours(head, "root")
        self.tokens = {}

    def new_token(self, name, *flags):
        return self.head.run("root", "condor_token_create", "-identity", f"{name}@example.org", *flags).strip()

    def token(self, name):
        if name not in self.tokens:
            self.tokens[name] = self.new_token(name)
        return self.tokens[name]

    def home(self, user):
        return self.head.files / "home" / user

    def ad(self, cluster):
        """As root sees it, in the queue or else in history."""
        constraint = f"ClusterId == {cluster}"
        return (self.root.jobs(constraint) or self.root.jobs(constraint, history=True))[0]

    def ad_once(self, cluster, status):
        return until(lambda: (ad := self.ad(cluster))["JobStatus"] == status and ad)

    def shell_job(self, user, script, **attributes):
        self.head.write(f"home/{user}/job.sh", f"#!/bin/sh\n{script}\n", user)
        job = {"Cmd": "job.sh", "Iwd": f"/srv/home/{user}", "Out": "out", "Requirements": True}
        return job | {"RequestMemory": 128} | attributes

    def output_of(self, user, script, **attributes):
        self.ad_once(Ours(self.head, user).submit(self.shell_job(user, script, **attributes)), status=4)
        return (self.home(user) / "out").read_text()


@pytest.fixture(scope="session")
def shared_access_site():
    if os.geteuid() != 0:
        pytest.skip("only root can make namespaces with several accounts")
    users = {"ada": 2001, "bob": 2002, "visitors": 2003, "reserved1": 3001, "nobody": 65534}
    with contextlib.ExitStack() as hosts:
        head, worker, outside = (
            hosts.enter_context(contextlib.closing(host))
            for host in (
                Host("head.pool.test", HEAD, "COLLECTOR, NEGOTIATOR, SCHEDD, GATEWAY", **users),
                Host("worker.pool.test", WORKER, "STARTD", ada=2001, reserved1=3001, reserved2=3002),
                Laptop("laptop.example.org", LAPTOP, "", one=4001),
            )
        )
        join(head, HEAD, worker, WORKER, "inside")
        join(head, GATE, outside, LAPTOP, "outside")
        outside.run("root", "ip", "route", "add", HEAD, "via", GATE)
        authority.create(head.keys)
        head.write("gateway.map", "*@example.org visitors\n")
        head.write("mailer", MAILER)
        for host, roles, settings in (
            (head, ["manager", "submit", "gateway"], HEAD_SETTINGS),
            (worker, ["execute"], "STARTD_JOB_ATTRS = Args, Environment, Project\n"),
        ):
            host.write("condor_config", (host.files / "condor_config").read_text() + settings)
            host.enroll(head.keys, roles)
            host.start()
        until(lambda: head.attempt("ada", "condor_status", "-af", "Name").stdout)
        yield Site(head, worker, outside)


@pytest.fixture
def site(shared_access_site):
    """The queue and the homes start empty, and nothing that a test does may make a daemon meet a bug."""
    site = shared_access_site
    logs = [log for host in (site.head, site.worker) for log in host.files.glob("pool/log/*Log")]
    sizes = [log.stat().st_size for log in logs]
    yield site
    with site.root.dial() as schedd:
        actions = ("remove", "force_remove")
        until(lambda: not sum(schedd.request("Act", action=action)["changed"] for action in actions))
    for path in site.head.files.glob("home/*/*"):
        shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()
    for log, size in zip(logs, sizes, strict=True):
        assert b"Traceback" not in (news := log.read_bytes()[size:]), news.decode()[-3000:]


@pytest.fixture(params=[Ours, Theirs], ids=["ours", "theirs"])
def caller(request):
    return request.param
