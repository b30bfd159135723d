"""pool_daemons.ssh against a real sshd."""

import os
import shutil
import socket
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pools import free_port, need
from ssh_server import SshServer, make_key

from pool_daemons import ssh
from pool_daemons.errors import PoolError


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with SshServer(tmp_path_factory.mktemp("sshd")) as server:
        yield server


@pytest.fixture(scope="module")
def session(server):
    with ssh.connect("box", options=server.options) as session:
        yield session


@pytest.fixture(autouse=True)
def no_agent(monkeypatch):
    monkeypatch.delenv("SSH_AUTH_SOCK", raising=False)


@pytest.fixture
def log_in(server, tmp_path):
    """log_in(config) connects with those lines ahead of the server's own, and returns who it is there."""

    def log_in(config="", host="box", base=None):
        (tmp_path / "config").write_text(f"{config}\nHost *\n{base or f'Include {server.config}'}\n")
        with ssh.connect(host, options=["-F", str(tmp_path / "config")]) as session:
            return session.run(["id", "-un"]).stdout.decode().strip()

    return log_in


def test_status_and_streams(session):
    assert session.run("cat; echo bad >&2; exit 3", stdin=b"in") == (3, b"in", b"bad\n")


def test_large_streams_do_not_block_each_other(session):
    data = os.urandom(3_000_000)
    assert session.run("head -c 3000000 /dev/zero >&2; cat", stdin=data) == (0, data, bytes(3_000_000))


@settings(derandomize=True, deadline=None, max_examples=10)
@given(st.lists(st.text("a \n'\"$`\\;*é-"), min_size=1))
def test_words_stay_text(session, words):
    assert session.run(["printf", r"%s\0", *words]).stdout.decode().split("\0")[:-1] == words


def test_limits_leave_the_session_usable(session, monkeypatch):
    with pytest.raises(PoolError, match=r"no answer within 0\.2 s"):
        session.run("sleep 3", timeout=0.2)
    with pytest.raises(PoolError, match="was killed"):
        session.run("kill -9 $$")
    monkeypatch.setattr(ssh, "MOST_OUTPUT", 1 << 20)
    for flood in ["yes", "yes >&2"] * 15:  # more is arriving as the channel closes
        with pytest.raises(PoolError, match="over 1 MiB"):
            session.run(flood)
    assert session.run("true").status == 0


def test_sftp(session, tmp_path):
    with session.sftp() as sftp, sftp.open(str(tmp_path / "file"), "w") as file:
        file.write(b"sent")
    assert (tmp_path / "file").read_text() == "sent"


def test_arguments_beat_the_configuration(server, tmp_path):
    (tmp_path / "config").write_text(f"User nobody\nPort 1\nUserKnownHostsFile {server.known_hosts}\n")
    with ssh.connect(
        "127.0.0.1", server.user, server.port, str(server.key), ["-F", str(tmp_path / "config")]
    ) as session:
        assert session.run("true").status == 0


@pytest.mark.parametrize("option", ["UserKnownHostsFile", "GlobalKnownHostsFile"])
def test_hashed_key_of_a_second_kind(server, log_in, tmp_path, option):
    known = tmp_path / "known hosts"
    known.write_text(f"[127.0.0.1]:{server.port} {server.host_keys['ecdsa']}\n")
    subprocess.run(["ssh-keygen", "-q", "-H", "-f", known], check=True, capture_output=True)
    assert "127.0.0.1" not in known.read_text()
    assert log_in(f'{option} "{known}"\nUserKnownHostsFile /dev/null') == server.user


def test_alias_and_wildcard(server, log_in, tmp_path):
    (tmp_path / "known").write_text(f"# ours\r\n\r\n*.lab.example {server.host_keys['ed25519']}\r\n")
    assert log_in(f"HostKeyAlias a.lab.example\nUserKnownHostsFile {tmp_path}/known") == server.user


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("", r"SHA256:.*is unknown.*accept it with `ssh -F"),
        ("{name} {other}", "is not the one in .*ssh-keygen -R"),
        ("{name} {own}\n@revoked * {own}", "@revoked"),
        ("@cert-authority * {own}", "is unknown"),
    ],
)
def test_untrusted_keys_are_refused(server, log_in, tmp_path, lines, message):
    keys = {"own": server.host_keys["ed25519"], "other": make_key(tmp_path / "other")}
    text = lines.format(name=f"[127.0.0.1]:{server.port}", **keys) + "\n"
    (tmp_path / "known").write_text(text)
    with pytest.raises(PoolError, match=message):
        log_in(f"StrictHostKeyChecking no\nUserKnownHostsFile {tmp_path}/known")
    assert (tmp_path / "known").read_text() == text


def test_locked_key_needs_the_agent(server, log_in, tmp_path, monkeypatch):
    key = tmp_path / "key"
    shutil.copy(server.key, key)
    base = f"HostName 127.0.0.1\nPort {server.port}\nUserKnownHostsFile {server.known_hosts}\nIdentityFile {key}"
    subprocess.run(["ssh-keygen", "-q", "-p", "-a1", "-N", "a phrase", "-f", key], check=True, capture_output=True)
    with pytest.raises(PoolError, match=r"no key lets .* ssh-agent"):
        log_in(base=base)
    with subprocess.Popen([need("ssh-agent"), "-D", "-a", "agent"], cwd=tmp_path, stdout=subprocess.PIPE) as agent:
        try:
            agent.stdout.readline()
            monkeypatch.chdir(tmp_path)
            monkeypatch.setenv("SSH_AUTH_SOCK", "agent")
            subprocess.run(["ssh-add", "-q", server.key], check=True)
            assert log_in(base=base) == server.user
            with pytest.raises(PoolError, match="no key lets"):
                log_in("IdentitiesOnly yes", base=base)
            shutil.copy(f"{server.key}.pub", f"{key}.pub")
            assert log_in("IdentitiesOnly yes", base=base) == server.user
        finally:
            agent.terminate()


def test_jumps_are_checked_like_any_host(server, log_in):
    address = f"127.0.0.1:{server.port}"
    inner = f"Host inner\n HostName localhost\n Port {server.port}\n HostKeyAlias [127.0.0.1]:{server.port}\n"
    inner += f" ProxyJump box,{server.user}@{address}"
    assert log_in(inner, "inner") == server.user
    with pytest.raises(PoolError, match=r"box: its host key .* is unknown"):
        log_in(f"Host box\n UserKnownHostsFile /dev/null\n{inner}", "inner")
    with pytest.raises(PoolError, match="circle"):
        log_in("Host a\n ProxyJump b\nHost b\n ProxyJump a", "a")


def test_proxy_command(server, log_in):
    assert (
        log_in(
            f"Host far\n HostKeyAlias [127.0.0.1]:{server.port}\n"
            f" ProxyCommand ssh -F {server.config} -W 127.0.0.1:{server.port} box",
            "far",
        )
        == server.user
    )
    with pytest.raises(PoolError, match="no way to far:22"):
        log_in(f"ProxyCommand {sys.executable} -c 'exit(\"no way to %h:%p\")'", "far")


def test_closed_and_silent_ports(log_in):
    with pytest.raises(PoolError, match="Connection refused"):
        log_in(f"Port {free_port()}")
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(PoolError, match="no SSH server answers"):
        log_in(f"Port {silent.getsockname()[1]}\nConnectTimeout 1")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"host": "-oProxyCommand=x"}, "not a host's name"),
        ({"host": "a;b"}, "not a host's name"),
        ({"host": "box", "user": "a$(b)"}, "user"),
        ({"host": "box", "options": ["-o", "Prot=22"]}, "Bad configuration option: prot"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(PoolError, match=message):
        ssh.connect(**arguments)
