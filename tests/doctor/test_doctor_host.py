"""`poolctl doctor` on this host, with a real personal pool, and the probe's readers."""

import json
import os
import signal
import sys
import time
from pathlib import Path

import jwt
import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pools import Pool, until

from pool_daemons.doctor import shipping
from pool_daemons.doctor.facts import Request
from pool_daemons.doctor.probe import boot, credentials, directories, programs
from pool_daemons.errors import PoolError

SECRET = "a-secret-that-must-never-be-shown"


def doctor(pool, *options, env=None):
    done = pool.run("poolctl", "doctor", "--format", "json", *options, check=False, env=env)
    assert SECRET not in done.stdout and not done.stderr
    rows = json.loads(done.stdout)
    assert done.returncode == any(row["severity"] != "note" for row in rows)
    return [f"{row['rule']} {row['cause']}".replace(str(pool.root), "") for row in rows]


@pytest.fixture
def stopped(tmp_path):
    pool = Pool(tmp_path, f"ETC = {tmp_path}/etc")
    (tmp_path / "etc/keys").mkdir(parents=True)
    return pool


def test_a_running_pool(start_pool):
    pool = start_pool()
    assert pool.out("poolctl", "doctor") == ""
    assert doctor(pool, env={"_CONDOR_NETWORK_HOSTNAME": "unlisted"}) == [
        "H16 condor_startd runs, but the collector lists none of its slots"
    ]
    schedd = pool.processes("condor_schedd")[0]
    schedd.send_signal(signal.SIGSTOP)
    try:
        pool.run("condor_off", "-startd")
        until(lambda: not pool.processes("condor_startd") and schedd.status() == psutil.STATUS_STOPPED)
        assert doctor(pool) == [
            "H16 condor_startd is in DAEMON_LIST and not running",
            "H16 condor_schedd has been stopped by a signal",
        ]
    finally:
        schedd.send_signal(signal.SIGCONT)


def test_a_broken_pool_is_left_as_it_is(stopped):
    root = stopped.root
    stopped.configure(f"NUM_CPUS = many\nSTART = (1\ninclude command into {root}/cache : /bin/echo A = 1")
    (root / "spool").mkdir()
    (root / "spool").chmod(0o777)
    (root / "log").mkdir()
    (root / "log/InstanceLock").write_text(f"{os.getpid()}\n")  # the pid has gone to another program
    (root / "etc/keys/pool_password.bak").write_text(SECRET)
    (root / "etc/keys/pool_password.bak").chmod(0o644)
    os.mkfifo(root / "etc/keys/pipe")
    claims = {"iss": "test", "sub": "a@test", "jti": "1", "exp": time.time() - 5}
    signed = jwt.encode(claims, jwt.Key.load(SECRET, "HS256"), headers={"kid": "POOL"}).rpartition(".")[0]
    stopped.write("../.condor/tokens.d/old", f"\ufeff# mine\r\n\r\n{signed}.{SECRET}\r\n{SECRET}\r\n", 0o600)

    def state():
        return {path: path.lstat().st_ctime_ns for path in [root, *root.rglob("*")]}

    before, findings = state(), doctor(stopped)
    assert state() == before
    starts = [
        "H02 /etc/keys/pool_password.bak",
        "H03 SPOOL",
        "H10 a token in /.condor/tokens.d/old expired",
        "H10 a line",
    ]
    starts += [
        "H16 condor_master is not running",
        "H17 /condor_config, line 19: NUM_CPUS",
        "H17 /condor_config, line 20: START",
    ]
    assert [finding[: len(start)] for finding, start in zip(findings, starts, strict=True)] == starts


def test_a_configuration_that_does_not_load(stopped):
    stopped.configure(f"LOCAL_CONFIG_FILE = {stopped.write('password', SECRET)}")
    assert doctor(stopped, "--disable", "h16") == [
        "H17 /work/password, line 1: this is not a setting.",
        "H20 not checked: whatever depends on the rest of the configuration",
    ]
    stopped.config.unlink()
    assert doctor(stopped) == ["H17 cannot read the configuration file /condor_config: No such file or directory."]


def test_programs_that_do_not_run(stopped):
    stopped.configure(f"RELEASE_DIR = {stopped.work}")
    for name in "condor_master", "condor_version":
        stopped.write(f"bin/{name}", "#!/no/such/python\n", 0o755)
    assert doctor(stopped, "--disable", "H16") == [
        "H18 /work/bin/condor_version does not run: its interpreter is missing"
    ]
    (stopped.work / "python").write_bytes(b"\x7fELF\x01\x01" + bytes(12) + b"\x03\x00")
    stopped.write("bin/condor_master", f"#!{stopped.work}/python\n", 0o755)
    assert doctor(stopped, "--disable", "H16") == [
        f"H04 /work/python is built for i386, and this host is {os.uname().machine}"
    ]


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
def test_root_runs_nothing_that_another_users_configuration_names(stopped):
    script = stopped.script("condor_version", f"touch {stopped.work}/ran")
    stopped.script("condor_master", "")
    stopped.configure(f"BIN = {stopped.work}")
    os.chown(stopped.config, 4321, 4321)
    assert "H20 not checked: whether its commands work, as /condor_config belongs to uid 4321" in doctor(stopped)
    stopped.configure(f"include command : {script}")
    assert any("it runs `/work/condor_version`" in finding for finding in doctor(stopped))
    assert not (stopped.work / "ran").exists()


@pytest.mark.parametrize("words", ["--disable H99", "--forks 0", "-K", "-i nowhere", "-i a -i b", "extra"])
def test_misuse(stopped, words):
    done = stopped.run("poolctl", "doctor", *words.split(), check=False)
    assert (done.returncode, done.stdout) == (2, "") and "error" in done.stderr.lower()


def test_the_probe_needs_only_the_standard_library(stopped, monkeypatch):
    stopped.configure('START = regexp("a", Owner)\nNUM_CPUS = $(DETECTED_PHYSICAL_CPUS)\nMEMORY = 2 * x(')
    monkeypatch.setenv("CONDOR_CONFIG", str(stopped.config))

    def without_libraries(command, stdin, timeout):
        return shipping.run_here([command[0], "-S", *command[1:]], stdin, timeout)

    facts = shipping.examine("", without_libraries, Request(), shipping.own_sources()).facts
    assert facts.unchecked == []
    assert ["MEMORY" in trouble.cause for trouble in facts.configuration.troubles] == [True]


@pytest.mark.parametrize(
    ("answer", "message"),
    [((127, b"", b"python3: not found\n"), "python3: not found"), ((0, b'{"roles": 1}', b""), "not the probe's")],
)
def test_a_probe_that_fails(answer, message):
    with pytest.raises(PoolError, match=message):
        shipping.examine("", lambda *_: answer, Request(), {})


@pytest.mark.parametrize(
    ("lines", "named"),
    [
        (["export CONDOR=/opt/c", 'export CONDOR_CONFIG="${CONDOR}/etc/x" # ours'], "/opt/c/etc/x"),
        (["CONDOR_CONFIG=~/x; export CONDOR_CONFIG"], "/home/a/x"),
        (["setenv CONDOR_CONFIG '/a b'"], "/a b"),
        (["CONDOR_CONFIG=/a", "CONDOR_CONFIG=/b"], "/b"),
        (["export CONDOR_CONFIG=/a/$(hostname)"], ""),
        (["export CONDOR_CONFIG=$UNSET/x", "OLD_CONDOR_CONFIG=/x"], ""),
    ],
)
def test_profiles(lines, named):
    assert boot.config_named_in(lines, "/home/a") == named


def test_the_units_environment(tmp_path):
    shown = f'Environment=A=1 "CONDOR_CONFIG=/a b"\nEnvironmentFiles={tmp_path}/env (ignore_errors=yes)\n'
    shown += "UnitFileState=enabled"
    assert boot.read_unit(shown) == ("enabled", "/a b")
    (tmp_path / "env").write_text("CONDOR_CONFIG=/c\n")
    assert boot.read_unit(shown) == ("enabled", "/c")


def test_architectures():
    assert programs.architecture_of(sys.executable) == os.uname().machine
    assert programs.architecture_of(__file__) == programs.architecture_of("/nowhere") == ""


def test_the_largest_users(tmp_path):
    for name, mib in {"users/a/1/x": 1, "users/a/2/x": 2, "users/b/1/x": 1, "queue.db": 2}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(os.urandom(mib << 20))
    largest = [str(Path(path).relative_to(tmp_path)) for path in directories.largest_in(str(tmp_path))]
    assert largest == ["users/a", "queue.db", "users/b"]


@settings(derandomize=True, deadline=None)
@given(st.text())
def test_no_text_that_is_not_a_token_is_passed_on(text):
    assert credentials.claims_of(text, "file", True) == credentials.claims_of("", "file", True)
