"""A PBS or Slurm script gives jobs that can be sent, or a PoolError."""

import os

import msgpack

from pool_daemons.batch import pbs, sbatch
from pool_daemons.batch.jobs import BatchJobs
from pool_daemons.batch.script import read_command_line, read_script
from pool_daemons.commands.submitting import add_jobs
from pool_daemons.config import from_text
from pool_daemons.errors import PoolError
from targets import HOST, write_files

SEEDS = [
    b"#!/bin/bash\n#PBS -N a -l nodes=2:ppn=4,walltime=1:00:00,mem=2gb -j oe\n#PBS -t 1-4%2 -v A=1,B\necho $A\n",
    b"#PBS -l select=2:ncpus=2:mem=1gb:ngpus=1 -W depend=afterok:1[2] -a 203001311200.30 -m abe -o h:out\ntrue\n",
    b"#SBATCH -J a --array=1-9:2 -o %x-%A_%3a.out -t 1-2:3 --mem-per-cpu=1G --gres=gpu:a:1 -w n[01-03]\nsrun x\n",
    b"#SBATCH --begin=now+1hour -d singleton,afterany:1_2 --export=ALL,A=1 -L s:2 --mail-type=END -n 4\ntrue\n",
    b"#SBATCH --begin=2030-01-31T12:00 --transfer=main --condor 'priority = 1' --nice=5 -D . -i main\ntrue\n",
]
WORDS = [*(f" {option} " for option in pbs.OPTIONS | sbatch.OPTIONS), "\n#PBS ", "\n#SBATCH ", "999999999", "%j"]
CONFIG = from_text(f"{HOST}MAX_JOBS_PER_SUBMISSION = 20")


def check(data: bytes) -> None:
    write_files(data)
    read_script.cache_clear()
    try:
        cluster = BatchJobs(read_command_line(["main"]), CONFIG, os.getcwd(), {"A": "1"}).cluster(9, lambda _: [3])
    except PoolError:
        return
    for request in add_jobs(cluster):
        msgpack.packb(request)
