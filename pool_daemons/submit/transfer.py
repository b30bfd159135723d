"""Rules for a job's files: standard streams, the log, and what travels to and from the worker."""

from __future__ import annotations

import os

from pool_daemons.errors import PoolError
from pool_daemons.jobs.status import JAVA, NODE_MARK, VM
from pool_daemons.submit.files import located, url_scheme
from pool_daemons.submit.job import KIB, comma_list, read_quantity, unquoted
from pool_daemons.submit.program import executable, initial_directory, runs_on_submit_host, universe

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pool_daemons.submit.job import Attributes, Job, Rule

NULL = "/dev/null"
URL_SCHEMES = ("http", "https", "file")
SHOULD_TRANSFER = {"YES": "YES", "NO": "NO", "IF_NEEDED": "IF_NEEDED", "TRUE": "YES", "FALSE": "NO"}
SHOULD_TRANSFER |= {"ALWAYS": "YES", "NEVER": "NO"}


def path_of(job: Job, name: str) -> str:
    return located(str(job.of(initial_directory)["Iwd"]), name)


def check_writable(job: Job, command: str, name: str) -> None:
    if job.files.strict:
        try:
            # One look at the directory serves thousands of numbered files; the first also gets a look of its own.
            job.files.check_writable(path_of(job, name).replace(NODE_MARK, "0"), thoroughly=not job.started)
        except PoolError as error:
            raise job.error(command, error.cause, error.fix) from None


def standard_stream(command: str, attribute: str) -> tuple[Rule, Rule]:
    """Two rules, so that the settings are not read again for each of many numbered files."""
    transfer, stream = f"Transfer{attribute}", f"Stream{attribute}"
    unset: Attributes = {attribute: NULL, transfer: False}

    def settings(job: Job) -> Attributes:
        streamed = job.boolean(f"stream_{command}")
        return {stream: streamed} if job.boolean(f"transfer_{command}", True) else {transfer: False}

    def file(job: Job) -> Attributes:
        name, handling = job.text(command), job.of(settings)
        if not name or name == NULL:
            return unset
        if command != "input" and stream in handling:
            check_writable(job, command, name)
        return {attribute: name, **handling}

    return settings, file


input_settings, standard_input = standard_stream("input", "In")
output_settings, standard_output = standard_stream("output", "Out")
error_settings, standard_error = standard_stream("error", "Err")


def log(job: Job) -> Attributes:
    name = job.text("log")
    if not name:
        return {}
    check_writable(job, "log", name)
    return {"UserLog": path_of(job, name)}


def transfer_mode(job: Job) -> Attributes:
    given = SHOULD_TRANSFER.get(job.choice("should_transfer_files", tuple(SHOULD_TRANSFER)), "")
    when = job.choice("when_to_transfer_output", ("ON_EXIT", "ON_EXIT_OR_EVICT", "ON_SUCCESS", "NEVER"))
    should = given or SHOULD_TRANSFER.get(job.knob("SUBMIT_DEFAULT_SHOULD_TRANSFER_FILES").upper(), "IF_NEEDED")
    if when == "ON_EXIT_OR_EVICT" and given == "IF_NEEDED":
        cause = "when_to_transfer_output = ON_EXIT_OR_EVICT cannot go with should_transfer_files = IF_NEEDED"
        raise job.error("when_to_transfer_output", cause, "Write should_transfer_files = YES.")
    if not given and (when == "ON_EXIT_OR_EVICT" or job.of(universe)["JobUniverse"] == VM):
        should = "YES"
    attributes: Attributes = {"ShouldTransferFiles": should}
    if should != "YES":
        attributes["FileSystemDomain"] = job.knob("FILESYSTEM_DOMAIN")
    if should != "NO":
        return attributes | {"WhenToTransferOutput": "ON_EXIT" if when in ("", "NEVER") else when}
    asking = [
        name
        for name in ("when_to_transfer_output", "transfer_input_files", "transfer_output_files")
        if unquoted(job.text(name))
    ]
    if asking or job.boolean("transfer_executable"):
        name = (asking or ["transfer_executable"])[0]
        raise job.error(name, f"{name} is set, but should_transfer_files is NO", "Drop it, or change NO to YES.")
    return attributes


def inputs(job: Job) -> Attributes:
    """The list of input files, and the sizes that default requests are worked out from."""
    names = comma_list(job.text("transfer_input_files"))
    if image := job.of(universe).get("ContainerImageFullPath"):
        names.append(str(image))
    program, stdin = job.of(executable), job.of(standard_input)
    jars = []
    if job.of(universe)["JobUniverse"] == JAVA:
        from pool_daemons.submit.jars import inner_classes

        jars = comma_list(job.text("jar_files"))
        names += [] if job.of(transfer_mode)["ShouldTransferFiles"] == "NO" else inner_classes(str(program["Cmd"]))
    program_kib = job.files.kib(str(program["Cmd"]), needed=False) if str(program["Cmd"]).startswith("/") else 0
    total = program_kib + sum(input_kib(job, "transfer_input_files", name) for name in names)
    total += sum(input_kib(job, "jar_files", name) for name in jars)
    if "TransferIn" not in stdin:
        total += input_kib(job, "input", str(stdin["In"]))
    if job.files.strict and (names or jars) and not runs_on_submit_host(job):
        check_distinct(job, names + jars)
    attributes: Attributes = {
        "ExecutableSize": program_kib,
        "ImageSize": estimate(job, "image_size") or program_kib,
        "DiskUsage": estimate(job, "disk_usage") or total,
        "TransferInputSizeMB": -(-total // 1024),
    }
    return attributes | {"TransferInput": ",".join(names)} if names else attributes


def input_kib(job: Job, command: str, name: str) -> int:
    if scheme := url_scheme(name):
        if scheme not in URL_SCHEMES and not job.submission.dry_run:
            raise job.error(command, f"this pool cannot fetch {name}", f"It fetches {', '.join(URL_SCHEMES)} URLs.")
        return 0
    path = path_of(job, name)
    try:
        return job.files.kib(path, needed="$$(" not in path and NODE_MARK not in path)
    except PoolError as error:
        raise job.error(command, error.cause, error.fix) from None


def check_distinct(job: Job, names: list[str]) -> None:
    """Inputs land side by side in the scratch directory, where one would replace another of its name."""
    program, stdin = job.of(executable), job.of(standard_input)
    others = [] if "TransferExecutable" in program else [str(program["Cmd"])]
    others += [] if "TransferIn" in stdin else [str(stdin["In"])]
    preserved = job.boolean("preserve_relative_paths")
    sources: dict[str, tuple[str, str]] = {}
    for name in [*others, *names]:
        if url_scheme(name):
            landings = {name.partition("?")[0].rpartition("/")[2]: name}
        elif preserved and not name.startswith("/") and name not in others:
            landings = {located("", name).strip("/"): path_of(job, name)}
        elif name.endswith("/"):
            landings = {entry: path_of(job, name + entry) for entry in job.files.plain_entries(path_of(job, name))}
        else:
            landings = {name.rpartition("/")[2]: path_of(job, name)}
        for landing, source in landings.items():
            earlier, earlier_source = sources.setdefault(landing, (name, source))
            if earlier_source != source and os.path.realpath(earlier_source) != os.path.realpath(source):
                cause = f"the inputs {earlier} and {name} would both arrive as {landing}"
                raise job.error("transfer_input_files", cause, "Rename one, or set preserve_relative_paths = true.")


def estimate(job: Job, name: str) -> int:
    text = job.text(name)
    kib = read_quantity(text, KIB) if text else 0
    if text and not kib:
        raise job.invalid(name, "a size above 0, such as 500MB")
    return kib or 0


def outputs(job: Job) -> Attributes:
    attributes: Attributes = {}
    if text := job.text("transfer_output_files"):
        attributes["TransferOutput"] = ",".join(comma_list(text))
    if (code := job.integer("checkpoint_exit_code")) is not None:
        attributes |= {"SuccessCheckpointExitCode": code, "WantFTOnCheckpoint": True}
    return attributes


def url_schemes(job: Job) -> Attributes:
    """The kinds of URL that a worker must be able to handle."""
    names = comma_list(str(job.of(inputs).get("TransferInput", "")))
    remaps = unquoted(job.text("transfer_output_remaps")).split(";")
    destinations = [job.text("output_destination"), *(remap.partition("=")[2].strip() for remap in remaps)]
    if not job.submission.dry_run and (url := next(filter(url_scheme, destinations[1:]), "")):
        raise job.error("transfer_output_remaps", f"this pool cannot send output to {url}", "Name a file.")
    schemes = {url_scheme(name) for name in names + (destinations if job.submission.dry_run else [])} - {""}
    return {"WantTransferPluginMethods": ",".join(sorted(schemes))} if schemes else {}
