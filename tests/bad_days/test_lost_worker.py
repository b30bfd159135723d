import pytest
from daemons.test_two_hosts import HEAD, WORKER, Host
from pools import ABORTED, EVICTED, EXECUTING, SUBMITTED, TERMINATED, until


@pytest.mark.slow
@pytest.mark.timeout(240)
def test_jobs_leave_a_worker_that_never_returns(site):
    worker = Host("worker.pool.test", WORKER, "STARTD", ada=2001, bob=2002)
    try:
        site.run("root", "ip", "address", "del", f"{HEAD}/24", "dev", "lo")
        site.run("root", "ip", "link", "add", "wire", "type", "veth", "peer", "wire", "netns", worker.holder.pid)
        for host, address in ((site, HEAD), (worker, WORKER)):
            host.run("root", "ip", "address", "add", f"{address}/24", "dev", "wire")
            host.run("root", "ip", "link", "set", "wire", "up")
        worker.enroll(site.keys, ["execute"])
        worker.start()
        site.up()
        site.write("here", "")
        script = "[ -e /srv/here ] || sleep 600; echo result"
        far = 'should_transfer_files = yes\nrequirements = Machine == "worker.pool.test" || NumJobStarts > 0'
        moved = site.submit("ada", script, f"{far}\njob_lease_duration = 20")
        removed = site.submit("bob", script, far)
        until(
            lambda: EXECUTING in site.story("home/ada/log", moved) and EXECUTING in site.story("home/bob/log", removed)
        )
        worker.run("root", "ip", "address", "flush", "dev", "wire")
        until(lambda: "worker.pool.test is out of reach, with 1 job(s)" in site.warnings("ada"), 60)
        site.run("bob", "condor_rm", removed)
        assert site.queued("bob", "JobStatus") == ["3"]
        site.run("bob", "condor_rm", "-forcex", removed)
        site.assert_serves("bob")
        assert site.story("home/bob/log", removed)[-1] == ABORTED
        until(lambda: TERMINATED in site.story("home/ada/log", moved), 120)
        assert site.story("home/ada/log", moved) == [SUBMITTED, EXECUTING, EVICTED, EXECUTING, TERMINATED]
        assert "out of reach for longer than the job's lease" in (site.files / "home/ada/log").read_text()
        assert "worker" not in site.run("ada", "condor_status") and not site.warnings("ada")
    finally:
        worker.close()
