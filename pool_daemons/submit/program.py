"""Rules for what runs: the universe, the directory, the executable, its arguments and its environment."""

from __future__ import annotations

import os

from pool_daemons.errors import PoolError, did_you_mean
from pool_daemons.jobs.arguments import join_arguments, split_arguments, split_plain
from pool_daemons.jobs.relinked import is_relinked
from pool_daemons.jobs.status import GRID, JAVA, LOCAL, NODE_MARK, PARALLEL, SCHEDULER, STANDARD, VANILLA, VM
from pool_daemons.submit.files import located

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pool_daemons.submit.job import Attributes, Job

UNIVERSES = {
    "vanilla": VANILLA,
    "local": LOCAL,
    "scheduler": SCHEDULER,
    "standard": STANDARD,
    "java": JAVA,
    "parallel": PARALLEL,
    "grid": GRID,
    "vm": VM,
    "docker": VANILLA,
    "container": VANILLA,
}
PLAIN = ("vanilla", "local", "scheduler", "standard")
SHELL = "/bin/sh"


def universe_name(job: Job) -> str:
    name = (job.text("universe") or job.knob("DEFAULT_UNIVERSE") or "vanilla").lower()
    if name not in UNIVERSES:
        numbered = [known for known, number in UNIVERSES.items() if str(number) == name]
        if not numbered:
            fix = did_you_mean(name, list(UNIVERSES)) or "Use vanilla, local or scheduler."
            raise job.invalid("universe", "the name of a universe", fix)
        name = numbered[0]
    if name == "vanilla" and (job.text("container_image") or job.text("docker_image")):
        return "container"
    return name


def universe(job: Job) -> Attributes:
    name = universe_name(job)
    if name == "standard" or (name == "vanilla" and not job.text("universe")):
        name = standard_if_possible(job, is_asked=name == "standard")
    if name in PLAIN:
        return {"JobUniverse": UNIVERSES[name]}
    if name == "vm" and not job.submission.dry_run:
        raise job.error("universe", "this pool does not run vm jobs", "Use a container: see container_image.")
    from pool_daemons.submit.universes import ATTRIBUTES

    return {"JobUniverse": UNIVERSES[name], **ATTRIBUTES[name](job)}


def standard_if_possible(job: Job, is_asked: bool) -> str:
    path = located(job.macros.directory, job.text("executable") or SHELL)
    if job.text("checkpoint_exit_code"):
        cause, fix = "the job takes its own checkpoints", "Drop checkpoint_exit_code, or write universe = vanilla."
    elif (is_asked and "$$(" in path) or is_relinked(path):
        return "standard"
    else:
        cause, fix = "the executable was not linked by condor_compile", "For checkpoints: condor_compile cc ..."
    if is_asked:
        job.warn("universe", f"{cause}, so this runs as a vanilla job", fix)
    return "vanilla"


def in_container(job: Job) -> bool:
    return "WantDocker" in job.of(universe) or "WantContainer" in job.of(universe)


def runs_on_submit_host(job: Job) -> bool:
    return job.of(universe)["JobUniverse"] in (LOCAL, SCHEDULER)


def initial_directory(job: Job) -> Attributes:
    path = located(job.macros.directory, job.text("initialdir") or ".").rstrip("/") or "/"
    if "$$(" not in path:
        try:
            job.files.check_directory(path.replace(NODE_MARK, "0"))
        except PoolError as error:
            raise job.error("initialdir", error.cause, error.fix) from None
    return {"Iwd": path}


def executable(job: Job) -> Attributes:
    if job.text("shell"):
        return {"Cmd": SHELL, "TransferExecutable": False}
    name = job.text("executable")
    if not name and not in_container(job):
        raise job.error("executable", "the job has no executable", "Put executable = PROGRAM before queue.")
    if not name or job.of(universe)["JobUniverse"] == VM or not job.boolean("transfer_executable", True):
        if job.files.strict and runs_on_submit_host(job):
            check_program(job, located(str(job.of(initial_directory)["Iwd"]), name))
        return {"Cmd": name, "TransferExecutable": False}
    path = located(job.macros.directory, name)
    check_program(job, path)
    return {"Cmd": path}


def check_program(job: Job, path: str) -> None:
    if "$$(" in path or NODE_MARK in path:
        return
    try:
        job.files.check_program(path, job.submission.allow_crlf_script)
    except PoolError as error:
        raise job.error("executable", error.cause, error.fix) from None
    runs_in_place = runs_on_submit_host(job) or job.text("should_transfer_files").upper() in ("NO", "FALSE")
    if runs_in_place and job.of(universe)["JobUniverse"] != JAVA and not os.access(path, os.X_OK):
        job.warn("executable", f"{path} runs where it is, but you may not execute it", "Run chmod +x on it.")


def arguments(job: Job) -> Attributes:
    if command := job.text("shell"):
        return {"Arguments": join_arguments(["-c", command])}
    listed = word_list(job, "arguments", "Args", "Arguments")
    if job.of(universe)["JobUniverse"] != JAVA:
        return listed
    from pool_daemons.submit.universes import with_main_class

    return with_main_class(job, listed)


def word_list(job: Job, name: str, old_attribute: str, new_attribute: str) -> Attributes:
    text = job.text(name)
    if '"' in text:
        if text[0] == '"':
            return {new_attribute: inside_quotes(job, name, text)}
        if '"' in text.replace('\\"', ""):
            example = " ".join(text[:200].replace("'", "''").replace('"', "'").split())
            fix = f'Quote the whole list, and group words with single quotes: {name} = "{example}"'
            raise job.error(name, f"{name} has a double quote in the middle", fix)
        text = text.replace('\\"', '"')
    if "  " in text or not text.isprintable():
        text = " ".join(split_plain(text))
    return {old_attribute: text} if text else {new_attribute: ""}


def inside_quotes(job: Job, name: str, text: str) -> str:
    """The words of a value in the new syntax, as an ad holds them."""
    inside = text[1:-1]
    if len(text) < 2 or text[-1] != '"' or '"' in inside.replace('""', ""):
        fix = 'Group words with single quotes, and write "" for a double quote.'
        raise job.invalid(name, "inside one pair of double quotes", fix)
    if inside.count("'") % 2:
        raise job.error(name, f"{name} has a single quote that is never closed", "For one as such, write 'it''s'.")
    return inside.replace('""', '"').strip(" \t")


def inherited_environment(job: Job) -> Attributes:
    text = job.text("getenv")
    if text.lower() in ("", "false", "0"):
        return {}
    patterns = ["*"] if text.lower() in ("true", "1") else text.replace(",", " ").replace(";", " ").lower().split()
    refused = [pattern[1:] for pattern in patterns if pattern.startswith("!")]
    wanted = [pattern for pattern in patterns if not pattern.startswith("!")] or ["*"]
    if "*" in wanted and not job.config.boolean("SUBMIT_ALLOW_GETENV"):
        raise job.error("getenv", "this pool does not copy whole environments", "List the names: getenv = PATH, LANG")
    if text.lower() == "yes":
        job.warn("getenv", "this copies only a variable named YES", "For all of them, write getenv = true.")
    copied = {
        name: value
        for name, value in job.macros.environ.items()
        # Exported shell functions span lines, which the text form of an ad cannot.
        if "\n" not in value and matches(name.lower(), wanted) and not matches(name.lower(), refused)
    }
    return {"Environment": join_arguments([f"{name}={value}" for name, value in sorted(copied.items())])}


def matches(name: str, patterns: list[str]) -> bool:
    if name in patterns or "*" in patterns:
        return True
    if not any("*" in pattern for pattern in patterns):
        return False
    from fnmatch import fnmatchcase

    return any(fnmatchcase(name, pattern) for pattern in patterns)


def environment(job: Job) -> Attributes:
    text = job.text("environment")
    if text.startswith('"'):
        entries = split_arguments(inside_quotes(job, "environment", text))
    else:
        entries = text.replace("\n", ";").split("|" if text.startswith("|") else ";")
        entries = [stripped for entry in entries if (stripped := entry.lstrip(" \t"))]
    inherited = str(job.of(inherited_environment).get("Environment", ""))
    if not entries:
        return {"Environment": inherited}
    variables = {entry.partition("=")[0]: entry for entry in split_arguments(inherited)}
    for entry in entries:
        name, equals, _ = entry.partition("=")
        if not (name and equals) and "$$(" not in entry:
            fix = "Write environment = \"A=1 B='two words'\"."
            raise job.error("environment", f"{entry[:200]!r} in environment is not NAME=VALUE", fix)
        variables[name] = entry
    return {"Environment": join_arguments(list(variables.values()))}
