"""Checks of a job that only the linter makes: they are not worth a word at every submission."""

import os

from pool_daemons.lint.job_checks import Mistake, first_bytes
from pool_daemons.lint.trial import TrialJob
from pool_daemons.submit.files import located
from pool_daemons.submit.resources import mentioned


def habits(job: TrialJob) -> list[Mistake]:
    found = []
    if job.text("getenv").lower() in ("true", "1", "*"):
        cause = "this copies every variable, secrets too, into the job's ad, and some sites refuse it"
        found.append(Mistake("S14", "getenv", cause, "List what the job needs: getenv = PATH, LANG."))
    asked = mentioned(job.expression("requirements")) if job.is_whole and not job.errors else set()
    for resource in ("cpus", "gpus"):
        if resource in asked and not job.text(f"request_{resource}") and not job.text(f"my.request{resource}"):
            cause = f"testing {resource} here reserves none"
            found.append(Mistake("S05", "requirements", cause, f"Set request_{resource} instead.", resource))
    in_container = job.text("docker_image") or job.text("container_image")
    if job.attributes.get("TransferExecutable") is False and job.text("executable") and not in_container:
        path = located(str(job.attributes.get("Iwd", "/")), job.text("executable"))
        if (line := first_bytes(path).partition(b"\n")[0]).startswith(b"#!") and line.endswith(b"\r"):
            cause = f"the script {path} has Windows line endings, so Linux cannot run it"
            found.append(Mistake("S11", "executable", cause, "Convert it to Unix line endings."))
        elif os.path.isfile(path) and not os.access(path, os.X_OK):
            cause = f"{path} runs where it is, but you may not execute it"
            found.append(Mistake("S12", "executable", cause, "Run chmod +x on it."))
    return found
