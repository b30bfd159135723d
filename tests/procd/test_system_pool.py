"""Procd as root. The account `daemon` plays condor, and `nobody` a user."""

import errno
import os
import pwd
import stat

import pytest

from pool_daemons.wire.message import Failure
from pool_daemons.wire.processes import StartHelper


@pytest.fixture
def condor():
    return pwd.getpwnam("daemon")


@pytest.fixture(params=["tree", "cgroup"])
def procd(request, start_procd, condor):
    procd = start_procd(request.param, personal=False, condor_uid=condor.pw_uid)
    for name in ("spool", "execute"):
        os.chown(procd.root / name, condor.pw_uid, condor.pw_gid)
    return procd


def test_a_job_has_its_accounts_identity_and_no_privilege(procd, startd, nobody):
    status = dict(line.split(":", 1) for line in startd.shell("cat /proc/self/status").splitlines())
    assert status["Uid"].split() == [str(nobody.pw_uid)] * 4
    assert status["Gid"].split() == [str(nobody.pw_gid)] * 4
    assert set(map(int, status["Groups"].split())) == set(os.getgrouplist("nobody", nobody.pw_gid))
    assert int(status["CapPrm"], 16) == 0
    assert (procd.work / "out").stat().st_uid == nobody.pw_uid


def test_privileged_and_unknown_accounts_are_refused(procd, startd):
    for account, clue in [
        ("root", "controls"),
        ("daemon", "controls"),
        ("bin", "system account"),
        ("\0", "no account"),
    ]:
        failure = startd.run("/bin/true", account=account)
        assert failure.step == "account" and clue in failure.cause
        helper = procd.connect()
        helper.send(StartHelper("starter", account))
        assert clue in helper.receive(Failure).cause
    assert not list(procd.work.iterdir()) and not list((procd.root / "execute").iterdir())


def test_files_are_opened_with_the_accounts_rights(procd, startd):
    secret = procd.root / "secret"
    secret.write_text("kept")
    secret.chmod(0o660)
    (procd.root / "closed").mkdir(0o770)
    for step, path in [("stdin", secret), ("stdout", secret), ("stderr", secret), ("directory", procd.root / "closed")]:
        failure = startd.run("/bin/true", **{step: path})
        assert (failure.step, failure.errno) == (step, errno.EACCES)
    assert secret.read_text() == "kept"


def test_only_condor_may_connect(procd, nobody):
    assert procd.connect(uid=nobody.pw_uid).reader.read() == b""
    assert procd.connect(uid=0).reader.read() == b""
    assert f"of uid {nobody.pw_uid}" in procd.log()


def test_a_helpers_directory_is_its_accounts_alone(procd, nobody, condor):
    helper = procd.connect()
    helper.send(StartHelper("shadow", "nobody"), b"id -u >&0\n")
    assert int(helper.reader.readline()) == nobody.pw_uid
    users, own = (procd.root / "spool/users").stat(), (procd.root / "spool/users/nobody").stat()
    assert (users.st_uid, own.st_uid, stat.S_IMODE(own.st_mode)) == (condor.pw_uid, nobody.pw_uid, 0o700)


def test_root_gives_away_no_directory_that_is_not_the_pools(procd):
    def refusal(kind):
        helper = procd.connect()
        helper.send(StartHelper(kind, "nobody"))
        return helper.receive(Failure).cause

    (procd.root / "execute/nobody/precious").mkdir(parents=True)
    assert "belongs to uid 0" in refusal("starter")
    (procd.root / "spool/users").symlink_to(procd.work)
    assert "not a plain directory" in refusal("shadow")
    (procd.root / "execute").rename(procd.root / "moved")
    (procd.root / "execute").symlink_to(procd.work)
    assert "does not belong to the condor account" in refusal("starter")
    assert not list(procd.work.iterdir())
