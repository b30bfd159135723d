"""What a daemon does with a peer that is not one of our commands, and who may do what."""

import random
import socket

import msgpack
import pytest

from pool_daemons import config
from pool_daemons.errors import PoolError
from pool_daemons.wire.address import Address
from pool_daemons.wire.client import connect
from pool_daemons.wire.framing import MAX_FRAME_BYTES, frame, preamble
from pool_daemons.wire.identity import ROLES, Peer
from pool_daemons.wire.permissions import Level, Permissions


@pytest.fixture
def schedd(pool):
    connection = connect(config.load(environ=pool.env), "schedd")
    yield connection
    connection.close()


@pytest.mark.parametrize(
    ("data", "complaint"),
    [
        ((MAX_FRAME_BYTES + 1).to_bytes(4, "big"), "over the limit"),
        (frame(b"\xc1"), "not understood"),
        (frame(msgpack.packb({"type": "Spawn"})), "not understood"),
        (frame(msgpack.packb({"type": "Act", "action": 7})), "not understood"),
        (frame(b"\x82\xa4type\xa4Ping\xa1x" + b"\x91" * 5_000_000 + b"\x01"), "not understood"),
    ],
    ids=["too long", "not MessagePack", "another daemon's", "a wrong type", "too deep"],
)
def test_a_bad_frame_is_refused_and_the_daemon_carries_on(pool, schedd, data, complaint):
    schedd.socket.sendall(data)
    with pytest.raises(PoolError, match=complaint):
        schedd.receive()
    assert "0 jobs" in pool.out("condor_q")


def test_the_port_of_a_personal_pool_serves_nobody(pool):
    chance = random.Random(1)
    for opening in [preamble("schedd"), preamble("master"), *(chance.randbytes(40) for _ in range(5))]:
        with socket.create_connection(("127.0.0.1", pool.port), timeout=20) as stranger:
            stranger.sendall(opening + frame(msgpack.packb({"type": "Ping"})))
            try:
                assert stranger.recv(100) == b""
            except ConnectionResetError:
                continue
    assert "0 jobs" in pool.out("condor_q")


@pytest.mark.parametrize(
    "job",
    [{"JobStatus": 2}, {"JobStatus": ("1 + 0",)}, {"JobUniverse": 9}, {"a b": 1}, {"X": ("1 +",)}, {"X": 2**63}],
    ids=str,
)
def test_one_bad_job_refuses_the_whole_submission(pool, schedd, job):
    cluster = schedd.ask({"type": "NewCluster"})["cluster"]
    schedd.send({"type": "AddJobs", "cluster": cluster, "shared": {"Cmd": "/bin/true"}, "jobs": [{}, job]})
    with pytest.raises(PoolError):
        schedd.ask({"type": "CommitJobs"})
    assert not pool.out("condor_q", "-af", "ClusterId")


def test_a_cluster_can_be_filled_only_by_the_connection_that_opened_it(schedd):
    schedd.send({"type": "AddJobs", "cluster": 10**6, "shared": {}, "jobs": [{}]})
    with pytest.raises(PoolError, match="not open on this connection"):
        schedd.ask({"type": "CommitJobs"})


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("head", ("head", 9618, "")),
        ("head:4080", ("head", 4080, "")),
        ("[::1]:4080", ("::1", 4080, "")),
        ("<192.0.2.1:4080?noUDP&alias=head>", ("192.0.2.1", 4080, "head")),
    ],
)
def test_addresses(text, parts):
    address = Address.parse(str(Address.parse(text)))
    assert (address.ip, address.port, address.host) == parts


def remote(*roles):
    return Peer("wn1.lab.test", ("192.0.2.7",), frozenset(roles), serial="1")


def local(user, uid):
    return Peer("head.lab.test", ("127.0.0.1",), ROLES, user, uid, is_daemon=False)


def allowed(peer, settings="", personal=False):
    permissions = Permissions(config.from_text(f"UID_DOMAIN = lab.test\n{settings}"), personal)
    return {level.name for level in Level if not permissions.refusal(peer, level)}


def test_roles_decide_and_no_list_adds_to_them():
    wide_open = "\n".join(f"ALLOW_{name} = *" for name in ("READ", "WRITE", "DAEMON", "NEGOTIATOR", "ADMINISTRATOR"))
    for settings in ("", wide_open):
        assert allowed(remote("execute"), settings) == {"READ", "DAEMON"}
        assert allowed(remote("execute").vouching_for("root", 0), settings) == {"READ"}
        assert allowed(remote("submit").vouching_for("root", 0), settings) == {"READ", "WRITE"}
        assert allowed(remote("manager").vouching_for("ada", 2001), settings) == {"READ"}
        assert allowed(remote("manager").vouching_for("root", 0), settings) == {"READ", "WRITE", "ADMINISTRATOR"}
        assert allowed(local("ada", 2001), settings) == {"READ", "WRITE"}
        assert allowed(local("stranger", 54321), settings, personal=True) == {"READ"}


def test_an_administrator_can_be_named():
    assert "ADMINISTRATOR" in allowed(local("ada", 2001), "ALLOW_ADMINISTRATOR = ada@lab.test")
    assert "ADMINISTRATOR" not in allowed(remote("submit").vouching_for("ada", 2001), "ALLOW_ADMINISTRATOR = ada@*")


@pytest.mark.parametrize(
    ("entry", "matches"),
    [
        *((entry, True) for entry in ("*.lab.test", "WN1", "192.0.2.*", "192.0.2.0/24", "ada@*", "*/wn1.lab.test")),
        ("ada@lab.test/192.0.2.0/255.255.255.0", True),
        *((entry, False) for entry in ("wn2*", "192.0.3.0/24", "bo@*", "ada@*/head*", "localhost", "1/2/3")),
    ],
)
def test_lists_narrow(entry, matches):
    peer = remote("submit").vouching_for("ada", 2001)
    assert ("WRITE" in allowed(peer, f"ALLOW_WRITE = {entry}")) == matches
    assert ("WRITE" in allowed(peer, f"HOSTALLOW_WRITE = {entry}")) == matches
    assert ("WRITE" in allowed(peer, f"DENY_WRITE = {entry}")) != matches


def test_a_list_for_one_kind_of_ad_comes_before_that_for_daemons():
    permissions = Permissions(config.from_text("ALLOW_DAEMON = head\nALLOW_ADVERTISE_STARTD = wn*"), personal=False)
    assert not permissions.refusal(remote("execute"), Level.DAEMON, "Machine")
    assert "ALLOW_DAEMON" in permissions.refusal(remote("execute"), Level.DAEMON, "DaemonMaster")
