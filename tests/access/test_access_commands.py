"""Users' text on its way into a command that is not the job's own."""

import csv
import socket
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from pools import until

from pool_daemons.classad import Ad
from pool_daemons.jobs import launch
from pool_daemons.jobs.arguments import join_arguments
from pool_daemons.mpi.channel import DIGEST_BYTES, Nodes, take_command
from pool_daemons.runtimes import containers

ODD = '--bind=/,x:"$(id)" `id`; y'


def test_a_container_gets_the_jobs_words_as_words():
    job = Ad({"Cmd": ODD, "Iwd": f"/{ODD}", "Arguments": join_arguments([ODD]), "DockerImage": ODD})
    spawn = launch.spawn_in_place(job, 1, "ada", {b"_CONDOR_SCRATCH_DIR": b"/scratch"})
    containers.put_inside(containers.Apptainer("/bin/apptainer"), spawn, job, Ad(), transfers=False)
    program, *options, image, command, argument = (word.decode() for word in spawn.argv)
    assert (program, image, command, argument) == ("/bin/apptainer", f"docker://{ODD}", f"/{ODD}/{ODD}", ODD)
    assert "--no-eval" in options and not any(option.startswith("--bind") for option in options)
    mounts = list(csv.reader(option.removeprefix("--mount=") for option in options if option.startswith("--mount=")))
    assert ["type=bind", f"source=/{ODD}", f"destination=/{ODD}"] in mounts and {len(each) for each in mounts} == {3}


@pytest.mark.parametrize(
    ("secret", "is_replayed", "taken"), [(b"ours", False, b"id"), (b"guess", False, None), (b"ours", True, None)]
)
def test_only_a_node_of_the_job_has_a_command_run(secret, is_replayed, taken):
    listener = Nodes(1, ["a", "b"], ["127.0.0.1"] * 2, [1, 1], b"ours")
    near, far = socket.socketpair()
    with near, far, ThreadPoolExecutor() as threads:
        outcome = threads.submit(take_command, listener, far)
        near.sendall(bytes(DIGEST_BYTES))
        challenge = near.recv(2 * DIGEST_BYTES)[:DIGEST_BYTES]
        signed = (bytes(DIGEST_BYTES) if is_replayed else challenge) + b"id"
        near.sendall(replace(listener, secret=secret).sign(b"command", 1, signed) + (2).to_bytes(4) + b"id")
        assert outcome.result() == taken


@pytest.mark.parametrize(
    ("directive", "options", "variable"),
    [("#PBS -V", ["-N"], "PBS_JOBNAME"), ("#SBATCH --export=ALL", ["--job-name"], "SLURM_JOB_NAME")],
    ids=["pbs", "slurm"],
)
def test_a_batch_scripts_name_directory_and_variables_run_nothing(pool, directive, options, variable):
    text = "'$(echo>ran)`echo>ran`\"$(echo>ran);{x}"
    (directory := pool.work / text).mkdir()
    pool.work = directory
    pool.write("job.sh", f'#!/bin/sh\n{directive}\nprintf "%s\\n" "${variable}" "$GIVEN" "$PWD" >"$RESULT"\n')
    environment = {"GIVEN": text, "RESULT": str(directory / "result")}
    place = ["-d", directory] if variable.startswith("PBS") else []
    pool.run("condor_qsub", *options, text, *place, "-o", "/dev/null", "-e", "/dev/null", "job.sh", env=environment)
    until(lambda: pool.read("result").count("\n") == 3)
    assert pool.read("result").splitlines() == [text, text, str(directory)]
    assert not list(directory.parent.glob("**/ran"))
