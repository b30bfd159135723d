"""`poolctl backup` and `restore` on a personal pool of real daemons. molecule/restore has a system pool's."""

import json
import os
import pwd
import stat
import tempfile
import zipfile
from pathlib import Path

import pytest
from pools import until

from pool_daemons.keys import authority, tokens
from pool_daemons.poolctl.backup import archive, as_owner
from pool_daemons.poolctl.backup.restore import restore
from pool_daemons.poolctl.backup.take import take


def refusal(pool, *words):
    done = pool.run("poolctl", *words, check=False)
    assert done.returncode == 1
    assert "Traceback" not in done.stderr
    return done.stderr


def spool_contents(pool):
    return {path: path.read_bytes() for path in (pool.root / "spool").rglob("*") if path.is_file()}


def rewrite(path, **parts):
    with zipfile.ZipFile(path) as old:
        contents = {name: old.read(name) for name in old.namelist()}
    with zipfile.ZipFile(path.with_name("changed"), "w") as new:
        for name, content in contents.items():
            new.writestr(name, parts.get(name.partition(".")[0], lambda same: same)(content))
    return "changed"


def test_a_live_pools_jobs_history_files_and_shares_come_back(start_pool):
    pool = start_pool()
    finished = pool.submit("executable = /bin/true").wait()
    pool.write("in.txt", "spooled\n")
    text = "executable = /bin/cat\narguments = in.txt\ntransfer_input_files = in.txt\noutput = out\n"
    spooled = pool.submit(f"{text}requirements = MY.Go =?= true", "-spool")
    pool.run("condor_userprio", "-setfactor", "someone@test", "77")
    until(lambda: "someone" in "".join(path.read_text() for path in pool.root.glob("spool/accounts.json")))
    pool.run("poolctl", "backup", "saved")
    assert stat.S_IMODE((pool.work / "saved").stat().st_mode) == 0o600
    later = pool.submit("executable = /bin/true\nhold = true")

    assert "the daemons are running" in refusal(pool, "restore", "saved", "--replace-queue")
    pool.stop()
    assert "holds 2 job(s)" in refusal(pool, "restore", "saved")
    said = pool.out("poolctl", "restore", "saved", "--replace-queue")
    (aside,) = pool.root.glob("spool/before-restore-*")
    assert "Restored 1 queued job(s)" in said
    assert str(aside) in said
    assert (aside / "queue.db").exists()
    assert stat.S_IMODE((pool.root / "spool/queue.db").stat().st_mode) == 0o600

    (pool.work / "in.txt").unlink()
    pool.start()
    assert pool.rows("condor_history", "-af", "ClusterId") == [[str(finished)]]
    assert "77.00" in pool.out("condor_userprio", "-allusers")
    pool.run("condor_qedit", spooled, "Go", "true")
    until(lambda: pool.rows("condor_q", "-af", "ClusterId", "JobStatus") == [[str(spooled), "4"]])
    pool.run("condor_transfer_data", spooled)
    assert pool.read("out") == "spooled\n"
    assert pool.submit("executable = /bin/true").id > later.id


def test_a_bad_backup_changes_nothing(start_pool):
    pool = start_pool()
    pool.submit("executable = /bin/true\nhold = true")
    pool.run("poolctl", "backup", "saved")
    pool.stop()
    saved, before = pool.work / "saved", spool_contents(pool)

    def refused(name):
        return refusal(pool, "restore", name, "--replace-queue")

    def manifest(**changes):
        return rewrite(saved, manifest=lambda text: json.dumps(json.loads(text) | changes))

    whole = saved.read_bytes()
    (pool.work / "cut").write_bytes(whole[: len(whole) // 2])
    assert "not a whole backup" in refused("cut")
    (pool.work / "flipped").write_bytes(whole.replace(b"/bin/true", b"/bin/trUe"))
    assert "Bad CRC" in refused("flipped")
    assert "format 2" in refused(manifest(format=2))
    assert "backup of other.test" in refused(manifest(host="other.test"))
    assert "not a whole backup" in refused(manifest(users={"../../x": [1, 1]}))
    assert "no such account" in refused(manifest(users={"daemon": [54321, 54321]}))
    assert "queue is in format 9" in refused(rewrite(saved, queue=lambda data: data[:63] + b"\x09" + data[64:]))
    assert spool_contents(pool) == before

    assert "is not a backup" in refusal(pool, "backup", "job.sub")
    for path in pool.root.glob("spool/queue.db*"):
        path.write_bytes(b"rubbish" * 1000)
    assert "earlier backup there is unchanged" in refusal(pool, "backup", "saved")
    assert saved.read_bytes() == whole
    assert "Restored 1 queued job(s)" in pool.out("poolctl", "restore", "saved")


def test_a_queue_that_cannot_be_reached_is_not_left_out(start_pool):
    pool = start_pool()
    pool.stop()
    queue = pool.root / "spool" / archive.QUEUE
    queue.unlink()
    queue.symlink_to(queue.name)
    assert "Too many levels of symbolic links" in refusal(pool, "backup", "saved")
    assert not (pool.work / "saved").exists()


@pytest.mark.skipif(os.geteuid() != 0, reason="only a system pool has keys")
def test_keys_are_replaced_only_on_request_and_later_revocations_and_bans_stay(tmp_path):
    etc, keys, saved = tmp_path / "etc", tmp_path / "etc/keys", tmp_path / "saved"
    authority.create(keys)
    authority.enroll(keys, tmp_path / "worker", "wn1.test", ["execute"])
    tokens.create_key(keys / "tokens")
    (tmp_path / "spool").mkdir()
    (etc / "condor_config").write_text(
        f"RELEASE_DIR = {tmp_path}\nLOCAL_DIR = {tmp_path}\nNETWORK_HOSTNAME = head.test\n"
    )
    (etc / "gateway.ban").write_text("\ufeffforgotten@site.test\r\nearly@site.test\r\n")
    pool = archive.installation(str(tmp_path))
    assert take(pool, saved) == []
    authority.revoke(keys, "wn1.test")
    (keys / "tokens" / tokens.REVOKED).write_text("abc123\n")
    (etc / "gateway.ban").write_text("early@site.test\nlate@site.test\n")
    (keys / "pool_password").write_text("lost")

    assert "keys on this host were kept" in restore(pool, saved, replace_queue=False, replace_keys=False)[-1]
    assert (keys / "pool_password").read_text() == "lost"
    restore(pool, saved, replace_queue=False, replace_keys=True)

    assert authority.unlock(keys)
    assert stat.S_IMODE((keys / "ca.key").stat().st_mode) == 0o600
    assert authority.in_force(keys) == []
    assert (keys / "tokens" / tokens.REVOKED).read_text() == "abc123\n"
    assert (etc / "gateway.ban").read_text() == "early@site.test\nlate@site.test\nforgotten@site.test\n"
    assert [path.read_text() for path in etc.glob("before-restore-*/keys/pool_password")] == ["lost"]


@pytest.mark.skipif(os.geteuid() != 0, reason="needs a second account")
def test_a_users_directory_is_read_with_that_users_rights():
    owner = pwd.getpwnam("nobody")[2:4]
    with tempfile.TemporaryDirectory() as top, tempfile.TemporaryFile() as packed:
        Path(top).chmod(0o755)
        mine, copy = Path(top, "mine"), Path(top, "copy")
        for directory in mine, copy:
            directory.mkdir()
            os.chown(directory, *owner)
        Path(top, "secret").write_text("root's own")
        Path(top, "secret").chmod(0o600)
        (mine / "soft").symlink_to(Path(top, "secret"))
        (mine / "hard").hardlink_to(Path(top, "secret"))
        (mine / "odd \udcff\n").write_text("kept")
        os.mkfifo(mine / "pipe")
        (warning,) = as_owner.pack(owner, mine, packed)
        assert "hard' was left out: Permission denied" in warning
        packed.seek(0)
        assert b"root's own" not in packed.read()
        packed.seek(0)
        as_owner.unpack(owner, copy, packed)
        assert {path.name: path.lstat().st_uid for path in copy.iterdir()} == {
            "soft": owner[0],
            "odd \udcff\n": owner[0],
        }
