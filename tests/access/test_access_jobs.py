"""A running job, against its host and its neighbours."""

import msgspec
import pytest
from access.callers import Ours
from pools import until

from pool_daemons.errors import PoolError
from pool_daemons.wire.files import DiskMeasured, Finished, Prepared, Trouble
from pool_daemons.wire.link import decoder_for, encode


def test_a_job_reaches_neither_the_daemons_nor_a_neighbour(site):
    mark = site.worker.files / "home/ada/neighbour"
    script = "echo $$ $PWD > ~/new; mv ~/new ~/neighbour; exec sleep 600"
    neighbour = Ours(site.head, "ada").submit(site.shell_job("ada", script))
    until(mark.exists)
    pid, scratch = mark.read_text().split()
    attempts = [
        "cat /srv/keys/host.key",
        "touch /srv/condor_config",
        "touch /srv/pool/log/StartLog",
        "mkdir /srv/pool/execute/planted",
        "rm -f /srv/pool/log/daemon_sock/startd",
        f"kill -0 {site.worker.master.pid}",
        f"kill -0 {pid}",
        f"cat /proc/{pid}/environ",
        f"cat {scratch}/.job.ad",
    ]
    script = "".join(f"{attempt} 2>&1 | head -n 1\n" for attempt in attempts)
    said = site.output_of("bob", script, Environment="PATH=/usr/bin:/bin").splitlines()
    assert len(said) == len(attempts) and all("denied" in line or "not permitted" in line for line in said), said
    assert site.ad(neighbour)["JobStatus"] == 2


def test_a_job_gives_no_orders_to_its_hosts_daemons(site):
    local = Ours(site.worker, "reserved1")
    for daemon, kind, fields in (
        ("startd", "Attach", {"schedd": "head.pool.test", "queue": "", "runs": []}),
        ("startd", "VacateSlots", {}),
        ("master", "Control", {"action": "off"}),
    ):
        with pytest.raises(PoolError, match=r"reserved1 on \S+ may not"):
            local.request(daemon, kind, **fields)
    assert site.worker.attempt("reserved1", "test", "-w", "/srv/pool/log/daemon_sock/procd").returncode


def test_a_link_that_a_job_makes_fetches_only_what_the_job_could_read(site):
    job = site.shell_job("bob", "ln -s /srv/keys/host.key key", TransferOutput="key")
    assert "Permission denied" in site.ad_once(Ours(site.head, "bob").submit(job), status=5)["HoldReason"]
    site.output_of("bob", "ln -s /srv/passwd copy; ln -s /srv/home home; cp /bin/true tool; chmod 6755 tool")
    assert not any(path.is_symlink() for path in site.home("bob").iterdir())
    assert "reserved2" in (site.home("bob") / "copy").read_text()
    assert (site.home("bob") / "tool").stat().st_mode & 0o7000 == 0


def test_a_job_replaces_a_hidden_file_of_the_home_directory_only_if_it_is_listed(site):
    site.head.write("home/bob/.profile", "mine\n", "bob")
    site.output_of("bob", "echo made > .profile", UserLog="log")
    assert [(site.home("bob") / name).read_text() for name in (".profile", "condor.profile")] == ["mine\n", "made\n"]
    until(lambda: "kept as condor.profile" in (site.home("bob") / "log").read_text())
    site.output_of("bob", "echo made > .profile", TransferOutput=".profile")
    assert (site.home("bob") / ".profile").read_text() == "made\n"


def test_a_starter_that_a_job_has_taken_over_can_report_nothing_too_large_to_pass_on():
    decode = decoder_for(DiskMeasured, Finished, Prepared)
    for kind in (DiskMeasured, Finished):
        with pytest.raises(msgspec.ValidationError):
            decode(encode(kind("dir", disk_kb=2**64 - 1)))
    report = decode(encode({"type": "Prepared", "scratch": "dir", "trouble": {"cause": "x" * 2**23}}))
    assert isinstance(report.trouble, Trouble) and len(encode(report)) < 2**16


def test_a_job_that_spoils_its_scratch_space_keeps_only_its_owner_off_the_host(site):
    def set_aside_for():
        return site.head.run("root", "condor_status", "-af", "SetAsideFor").split()[0]

    Ours(site.head, "bob").submit(site.shell_job("bob", "chmod 500 ..; exec sleep 600"))
    until(lambda: any(path.stat().st_mode & 0o777 == 0o500 for path in site.worker.files.glob("pool/execute/*")))
    waiting = Ours(site.head, "bob").submit(site.shell_job("bob", "true"))
    until(lambda: set_aside_for() == "bob")
    assert site.output_of("ada", "echo ran") == "ran\n"
    assert (set_aside_for(), site.ad(waiting)["JobStatus"]) == ("bob", 1)
    assert "jobs of bob cannot start here" in site.head.run("bob", "condor_q", "-analyze", waiting)
    site.worker.run("root", "sh", "-c", "chmod 700 /srv/pool/execute/*")
    site.worker.run("root", "condor_reconfig")
    site.ad_once(waiting, status=4)
