import shutil
import time

from pools import EXAMPLES

RESULTS = {
    "checkpoint": {"result.txt": "step 1\nstep 2\nstep 3\n"},
    "cron": {"result.txt": "tick\n"},
    "dag": {"result.txt": "5050\n"},
    "deferred": {"result.txt": "the time has come\n"},
    "files": {"results/words/first.txt": "3\n", "results/words/second.txt": "2\n"},
    "gpu": {"result.txt": "card\n"},
    "hello": {"result.txt": "hello from the pool\n"},
    "limits": {"result.txt": "Memory = 256\n"},
    "local": {"result.txt": "job.sub\n"},
    "retries": {"result.txt": "try 3\n"},
    "spool": {"result.txt": "apple\npear\n"},
    "sweep": {"small.txt": "6\n", "wide.txt": "80\n", "large.txt": "1500\n"},
    "url": {"result.txt": "1\n"},
}
TESTED_ELSEWHERE = ["container", "java", "mpi", "qsub", "standard"]  # they need more than a pool
STAND_IN_GPU = 'DetectedGPUs = "card"\ncard = [Capability = 8.0; GlobalMemoryMb = 16000]\n'


def test_every_example_gives_its_result(start_pool, tmp_path):
    assert sorted(path.name for path in EXAMPLES.iterdir() if path.is_dir()) == sorted([*RESULTS, *TESTED_ELSEWHERE])
    (tmp_path / "gpus").write_text(STAND_IN_GPU)
    pool = start_pool(f"MACHINE_RESOURCE_INVENTORY_GPUs = /bin/cat {tmp_path}/gpus")
    for name in RESULTS:
        pool.work = shutil.copytree(EXAMPLES / name, tmp_path / name)
        if name == "dag":
            pool.run("condor_submit_dag", "flow.dag")
        else:
            pool.run("condor_submit", *(["-spool"] if name == "spool" else []), "job.sub")
    # Saves waiting for the next minute. It fails if that has just come.
    pool.run("condor_qedit", "-constraint", "CronMinute =!= undefined", "DeferralTime", int(time.time()), check=False)
    for name, expected in RESULTS.items():
        pool.work = tmp_path / name
        pool.run("condor_wait", "flow.dag.dagman.log" if name == "dag" else "job.log")
        if name == "spool":
            pool.run("condor_transfer_data", "-constraint", "StageInFinish > 0")
        assert {file: pool.read(file) for file in expected} == expected, name
