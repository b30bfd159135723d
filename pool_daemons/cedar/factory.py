"""With max_materialize or max_idle, a client sends a digest of its submit file and leaves the jobs to the server.

The digest is a stranger's text, expanded by the daemons' account. So it is read here as bare definitions, with
no `include` and no environment, and no file that it names is looked at.
"""

import copy
import itertools
import re
from collections.abc import Iterator

from pool_daemons.classad import Ad, Stored, unparse
from pool_daemons.commands.dag_job import literal
from pool_daemons.config import Config
from pool_daemons.daemon.listing import in_slices
from pool_daemons.errors import PoolError
from pool_daemons.jobs import values
from pool_daemons.jobs.arguments import join_arguments, split_arguments
from pool_daemons.jobs.holds import SPOOLING_INPUT
from pool_daemons.jobs.status import HELD, IDLE, LOCAL, SCHEDULER, VANILLA
from pool_daemons.submit import Cluster, Submission
from pool_daemons.submit.commands import BY_SPELLING
from pool_daemons.submit.files import Files
from pool_daemons.submit.job import Job
from pool_daemons.submit.plain import UNSET
from pool_daemons.submit.queue import Queue, leading_slice, words
from pool_daemons.submit.rules import differences

SOURCE = "the submit description"
DEFINITION = re.compile(r"([\w.]+) ?(@?)=(.*)", re.DOTALL)
QUEUE = re.compile(r"queue\b *+(\d{0,9}) *+(?:([\w, ]*?)\bfrom\b *+(.*))?", re.IGNORECASE)
# A digest leaves out commands that are the same for every job. These bear on others, so the cluster's ad supplies them.
IMPLIED = {
    "executable": "Cmd",
    "transfer_executable": "TransferExecutable",
    "initialdir": "Iwd",
    "accounting_group": "AcctGroup",
    "accounting_group_user": "AcctGroupUser",
    "should_transfer_files": "ShouldTransferFiles",
}
CLIENTS_OWN = frozenset({"Requirements", "JobSubmitFile"})


class UnseenFiles(Files):
    def check_directory(self, path: str) -> None:
        pass

    def check_program(self, path: str, allow_crlf: bool) -> None:
        pass

    def kib(self, path: str, needed: bool) -> int:
        return 0

    def plain_entries(self, directory: str) -> list[str]:
        return []


class Factory(Submission):
    def __init__(self, digest: str, rows: list[str], cluster: Cluster, config: Config) -> None:
        definitions, statement = read_digest(digest)
        directory = definitions.pop("FACTORY.Iwd", values.text(cluster.shared, "iwd", "/"))
        super().__init__("", SOURCE, config, directory, environ={}, dry_run=True)
        self.files = UnseenFiles(strict=False)
        self.macros.built_in["clusterid"] = str(cluster.number)
        for name, text in (implied(cluster.shared, definitions) | definitions).items():
            self.macros.define(name, text, SOURCE, 1)
        self.macros.define("universe", "vanilla", SOURCE, 1)  # the rules for some others, and for none, open files
        self.cluster = cluster
        self.queue = read_statement(statement, rows)
        is_plain = cluster.shared.get("JobUniverse", VANILLA) in (VANILLA, LOCAL, SCHEDULER)
        if not is_plain or "universe" in map(str.lower, self.queue.variables):
            cause = "HTCondor's clients can use max_materialize and max_idle for vanilla, local and scheduler jobs only"
            raise PoolError(cause, "Leave that command out, or use this pool's own condor_submit.")
        self._check_limits(self.queue.size, self.queue)

    async def fill_cluster(self) -> None:
        """Jobs take from our rules only the attributes that vary. The client has settled the rest."""
        shared = self.cluster.shared
        if shared.get("HoldReasonCode") == SPOOLING_INPUT:  # clients upload nothing for jobs that they did not make
            raise PoolError("spooled jobs cannot have max_materialize or max_idle", "Leave that command out.")
        shared["JobStatus"] = HELD if "HoldReasonCode" in shared else IDLE  # clients send it only with each job
        if not self.queue.size:
            return
        first: dict[str, Stored] = {}
        jobs = [self.counted(job) async for part in in_slices(None, self._differences(first)) for job in part][1:]
        varying = {name: first.get(name, UNSET) for name in sorted(set[str]().union(*jobs) - CLIENTS_OWN)}
        self.characters = 0
        copied = variables(values.text(shared, "environment"))  # by getenv, which only the client can do
        for name in variables(str(first["Environment"])):
            copied.pop(name, None)
        async for part in in_slices(None, jobs):
            for job in part:
                own = {name: job.get(name, usual) for name, usual in varying.items()}
                if copied and "Environment" in own:
                    own["Environment"] = join_arguments(list((copied | variables(str(own["Environment"]))).values()))
                self.cluster.jobs.append(self.counted(own))

    def _differences(self, first: dict[str, Stored]) -> Iterator[dict[str, Stored]]:
        """A job for the first row leads, even if a slice skips it: the cluster's ad may have been made from it."""
        queue = self.queue
        self.macros.bind(queue.variables, rows_hold_macros=any("$" in row for row in queue.rows))
        model = copy.copy(queue)
        model.selected = range(1)
        counters = itertools.chain([next(self._counters(model, 0))], self._counters(queue, 0))
        return differences(Job(self, queue), first, counters)


def variables(environment: str) -> dict[str, str]:
    return {entry.partition("=")[0]: entry for entry in split_arguments(environment)}


def read_digest(digest: str) -> tuple[dict[str, str], re.Match[str]]:
    """Its definitions, and its queue statement."""
    definitions: dict[str, str] = {}
    lines = iter(digest.split("\n"))
    for line in filter(None, lines):
        if statement := QUEUE.fullmatch(line):
            return definitions, statement
        if not (definition := DEFINITION.fullmatch(line)):
            raise PoolError(f"cannot understand {line[:200]!r} in {SOURCE}", "Submit it without max_materialize.")
        name, spans_lines, text = definition.groups()
        definitions[name] = "\n".join(iter(lines.__next__, f"@{text}")) if spans_lines else text
    raise PoolError(f"{SOURCE} has no queue statement")


def read_statement(statement: re.Match[str], rows: list[str]) -> Queue:
    """The rows came separately, so the file that the statement names is not read."""
    count, variables, source = statement.groups()
    queue = Queue(SOURCE, 1)
    queue.count = int(count or 1)
    if source is not None:
        queue.variables, queue.rows = words(variables) or ["Item"], rows
        queue.selected = range(len(rows))[leading_slice(source, "from") or slice(None)]
    return queue


def implied(shared: Ad, definitions: dict[str, str]) -> dict[str, str]:
    given = {BY_SPELLING[key].name for key in map(str.lower, definitions) if key in BY_SPELLING}
    known = {name: shared[key] for name, key in IMPLIED.items() if key in shared and name not in given}
    return {name: literal(value) if isinstance(value, str) else unparse(value) for name, value in known.items()}
