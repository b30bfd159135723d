"""What a door may claim, and the limits and warnings that every daemon has."""

import contextlib
import socket
import sys
from datetime import timedelta

import pytest
from pools import until

from pool_daemons.config import load
from pool_daemons.config.loader import from_text
from pool_daemons.errors import PoolError
from pool_daemons.keys import certificates
from pool_daemons.wire.client import connect
from pool_daemons.wire.identity import LOOPBACK, ROLES, Peer
from pool_daemons.wire.message import Vouch
from pool_daemons.wire.permissions import Level, Permissions

HERE = Peer("gate.pool.test", (LOOPBACK, "192.0.2.3"), ROLES)
ORIGIN = "198.51.100.7"
VOUCH = {"type": "Vouch", "user": "root", "origin": LOOPBACK, "method": "FS", "levels": ["READ"]}
# Prints what each of four connections to the schedd is told.
CROWDING = """
from pool_daemons.config import load
from pool_daemons.errors import PoolError
from pool_daemons.wire.client import connect
for schedd in [connect(load(), "schedd") for _ in range(4)]:
    try:
        print(schedd.ask({"type": "Ping"})["type"])
    except PoolError as error:
        print(error.cause)
"""


def granted(vouch, settings=""):
    permissions = Permissions(from_text(f"UID_DOMAIN = pool.test\n{settings}"), personal=False)
    return {level.name for level in Level if not permissions.refusal(HERE.admitting(vouch), level)}


def test_nobody_who_comes_through_a_door_is_a_daemon_or_an_administrator():
    assert granted(Vouch("root", LOOPBACK, "FS", ("READ", "WRITE")), "ALLOW_ADMINISTRATOR = root@*") == {
        "READ",
        "WRITE",
    }
    assert granted(Vouch("", LOOPBACK, "NONE", ("READ", "WRITE"))) == {"READ"}


def test_a_guest_counts_as_a_user_of_the_gateway_host_unless_their_address_is_denied():
    members = "ALLOW_READ = *.pool.test, localhost\nALLOW_WRITE = $(ALLOW_READ)\n"
    guest = Vouch("ada", ORIGIN, "TOKEN", ("READ", "WRITE"), identity="ada@example.org")
    assert granted(guest, members) == {"READ", "WRITE"}
    assert granted(guest, members + "DENY_WRITE = 198.51.100.0/24") == {"READ"}
    assert granted(Vouch("", ORIGIN, "NONE", ("READ",)), members) == set()


@pytest.mark.parametrize(("daemon", "vouches"), [("schedd", 2), ("master", 1)])
def test_a_caller_cannot_be_vouched_for_twice_or_to_the_master(pool, daemon, vouches):
    with contextlib.closing(connect(load(environ=pool.env), daemon)) as connection:
        for _ in range(vouches):
            connection.send(VOUCH)
        with pytest.raises(PoolError, match="speak for anyone else"):
            connection.ask({"type": "Ping"})


def test_an_address_may_keep_only_so_many_silent_connections(start_pool):
    pool = start_pool("POOL_MAX_CONNECTIONS_PER_PEER = 2")
    with contextlib.ExitStack() as stack:
        first, _, third = (stack.enter_context(socket.create_connection((LOOPBACK, pool.port))) for _ in range(3))
        assert third.recv(1) == b""
        with pytest.raises(BlockingIOError):
            first.recv(1, socket.MSG_DONTWAIT)


@contextlib.contextmanager
def changed(gate, name):
    """The gateway host's daemons read a file again after the test has changed it, and after it is put back."""

    def reload():
        count = gate.log("SchedLog").count("Reloaded")
        gate.run("root", "condor_reconfig")
        until(lambda: gate.log("SchedLog").count("Reloaded") > count)

    before = (gate.files / name).read_text()
    try:
        yield reload
    finally:
        (gate.files / name).write_text(before)
        reload()


@pytest.mark.slow
@pytest.mark.ci
def test_a_local_user_may_keep_only_so_many_connections(site):
    gate = site.gate
    with changed(gate, "condor_config") as reload, (gate.files / "condor_config").open("a") as config:
        print("POOL_MAX_CONNECTIONS_PER_PEER = 3", file=config, flush=True)
        reload()
        answers = gate.run("ada", sys.executable, "-c", CROWDING).splitlines()
        assert answers == ["Pong"] * 3 + ["ada has 3 connections open, which is the limit."]
        gate.run("ada", "condor_q")


@pytest.mark.slow
@pytest.mark.ci
def test_daemons_warn_of_a_certificate_that_will_soon_expire(site, monkeypatch):
    gate = site.gate

    def warning():
        return gate.run("ada", "condor_status", "-schedd", "-af", "CertificateWarning").strip()

    assert warning() == "undefined"
    monkeypatch.setattr(certificates, "HOST_LIFETIME", timedelta(days=90))
    with changed(gate, "keys/host.key") as reload, changed(gate, "keys/host.pem"):
        gate.enroll(site.head.keys, ["submit", "gateway"])
        reload()
        until(lambda: warning().startswith("/srv/keys/host.pem expires at 20"))
        assert "WARNING: /srv/keys/host.pem expires at" in gate.log("MasterLog")
    until(lambda: warning() == "undefined")
