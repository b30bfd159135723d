import os
import subprocess

import pytest
from pools import EXECUTING, SUBMITTED, TERMINATED, until

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="only root can mount a small file system")


@pytest.fixture
def small_disk(tmp_path):
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", tmp_path], check=True)
    yield tmp_path
    subprocess.run(["umount", "--lazy", tmp_path], check=True)


def test_a_full_spool_refuses_changes_loses_nothing_and_recovers(small_disk, start_pool):
    pool = start_pool(f"SPOOL = {small_disk}")
    job = pool.submit_script("await go")
    job.event(EXECUTING)
    with pytest.raises(OSError, match="No space"):
        (small_disk / "filler").write_bytes(bytes(8 << 20))
    pool.write("go")
    until(lambda: "cannot be written" in (pool.root / "log/SchedLog").read_text())
    refusal = pool.run("condor_submit", "executable=/bin/true", "-queue", "1", check=False)
    assert "disk is full" in refusal.stderr and "Nothing was changed" in refusal.stderr
    assert not job.events(TERMINATED)
    (small_disk / "filler").unlink()
    assert job.wait().story() == [SUBMITTED, EXECUTING, TERMINATED]
    assert pool.rows("condor_history", "-af", "ClusterId") == [[str(job)]]
