"""A submit file gives jobs that can be sent, or a PoolError."""

import os

import msgpack

from pool_daemons.commands.submitting import add_jobs
from pool_daemons.config import from_text
from pool_daemons.config.lines import read_text
from pool_daemons.errors import PoolError
from pool_daemons.lint.job_checks import JobChecks
from pool_daemons.submit import Submission
from pool_daemons.submit.commands import BY_SPELLING
from targets import HOST, MACRO_WORDS, write_files

SEEDS = [
    b"executable = main\n" + text
    for text in (
        b"arguments = \"$(Process) 'a b'\"\nenvironment = \"A=1 B='x y'\"\nrequest_memory = 2GB\nqueue 3\n",
        b"output = $(x).out\n+Y = $INT(y)\nqueue x, y from [0:9:1] a\n\x1eone, 1\ntwo 2\n",
        b'transfer_input_files = a, http://h/b\ntransfer_output_remaps = "p=q;r=s"\nqueue matching files *\n\x1e',
        b"max_retries = 2\nretry_until = 3\nretry_request_memory = 1GB, 2GB\nrequest_gpus = 1\nqueue in (a, b)\n",
        b"gpus_minimum_runtime = 11.2\nrequest_gpus = 1\ncron_minute = */5\ndeferral_window = 9\nkill_sig = 15\n",
        b"universe = parallel\nmachine_count = 2\nrank = Memory\nrequirements = Disk > 1\nconcurrency_limits = a:2\n",
        b"universe = java\njar_files = a\nqueue\nuniverse = grid\ngrid_resource = batch slurm\nqueue\n\x1e",
        b"container_image = docker://x\naccounting_group = g\ngetenv = A*\nqueue from table (\nu,v\n1,2\n)\n",
    )
]
WORDS = [*MACRO_WORDS, *(f"\n{name}=" for name in BY_SPELLING), "\nqueue ", " from ", " matching ", "$(Process)"]
CONFIG = from_text(f"{HOST}MAX_JOBS_PER_SUBMISSION = 20")


def check(data: bytes) -> None:
    write_files(data)
    try:
        submission = Submission(read_text("main"), "main", CONFIG, os.getcwd(), environ={"A": "1"}, dry_run=True)
        submission.inspect = JobChecks().warn
        clusters = list(submission.clusters(lambda: 1))
    except PoolError:
        return
    for cluster in clusters:
        for request in add_jobs(cluster):
            msgpack.packb(request)
