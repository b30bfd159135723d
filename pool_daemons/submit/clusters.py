"""One submission: from a submit file's text to clusters of jobs."""

from __future__ import annotations

import os

from pool_daemons.classad import Ad, Expr
from pool_daemons.config.lines import Lines
from pool_daemons.errors import PoolError, SourceError
from pool_daemons.jobs.limits import ATTRIBUTE_CHARACTERS, check_submission_size
from pool_daemons.submit.files import Files
from pool_daemons.submit.job import Job
from pool_daemons.submit.macros import SubmitMacros
from pool_daemons.submit.reader import Reader
from pool_daemons.submit.rules import differences
from pool_daemons.submit.unused import without_effect

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Mapping, Sequence

    from pool_daemons.config import Config
    from pool_daemons.submit.job import Attributes
    from pool_daemons.submit.queue import Queue

MAX_WARNINGS = 50


class Cluster:
    """`jobs[proc]` is how that job differs from `shared`; `undefined` there hides a shared attribute.

    The schedd adds the job's id, owner, times and counters.
    """

    __slots__ = ("jobs", "number", "shared")

    def __init__(self, number: int) -> None:
        self.number = number
        self.shared = Ad()
        self.jobs: list[Attributes] = []

    def ad(self, proc: int) -> Ad:
        return Ad({**self.jobs[proc], "ClusterId": self.number, "ProcId": proc}, self.shared)


class Submission:
    """Reads files but changes none, and never uses the current directory. Mistakes raise PoolError.

    `path` names the text in messages, and relative paths start at `directory`, which is absolute.
    `definitions` are lines that come before the text, and `appended` lines come before each queue statement.
    `queue` stands in for a missing queue statement. A dry run takes every universe, and needs no inputs.
    """

    def __init__(
        self,
        text: str,
        path: str,
        config: Config,
        directory: str,
        *,
        definitions: Sequence[str] = (),
        appended: Sequence[str] = (),
        queue: str | None = None,
        environ: Mapping[str, str] = os.environ,
        dry_run: bool = False,
        check_files: bool = True,
        allow_crlf_script: bool = False,
        spool: bool = False,
        max_jobs: int = 0,
        warn_unused: bool = True,
    ) -> None:
        self.path = path
        self.config = config
        self.knobs: dict[str, str] = {}  # those read so far, since some rules run for every job
        self.dry_run = dry_run
        self.allow_crlf_script = allow_crlf_script
        self.spool = spool
        self.max_jobs = max_jobs
        self.warn_unused = warn_unused
        self.warnings: list[str] = []
        self.characters = 0  # in all the ads so far
        self.inspect: Callable[[Job, int], None] | None = None  # given each queue statement's job and first number
        self.macros = SubmitMacros(path, directory, config, environ)
        self.files = Files(strict=check_files and not dry_run)
        reader = Reader(self.macros, self.warn, appended)
        reader.assign(definitions)
        self.queues = reader.queues(Lines(text, path), queue)

    def warn(self, warning: str | SourceError) -> None:
        if len(self.warnings) < MAX_WARNINGS and str(warning) not in self.warnings:
            self.warnings.append(str(warning))

    def clusters(self, new_cluster: Callable[[], int]) -> Iterator[Cluster]:
        """The clusters in turn, once. A mistake may come to light after some were yielded: commit only at the end."""
        cluster, program, total = None, "", 0
        shared: Attributes = {}
        for queue in self.queues:
            total += queue.size
            self._check_limits(total, queue)
            if not queue.size:
                continue
            written = getattr(self.macros.defined.get("executable"), "text", "")
            if cluster is None or written != program:
                if cluster:
                    yield cluster
                cluster, program, shared = Cluster(new_cluster()), written, {}
                self.macros.built_in["clusterid"] = str(cluster.number)
            self._fill(cluster, shared, queue)
        if cluster is None:
            self.warn(f"{self.path} queues no jobs")
            return
        for warning in without_effect(self.macros, unknown_too=self.warn_unused):
            self.warn(warning)
        yield cluster

    def _fill(self, cluster: Cluster, shared: Attributes, queue: Queue) -> None:
        self.macros.bind(queue.variables, rows_hold_macros=any("$" in row for row in queue.rows))
        job, first = Job(self, queue), len(cluster.jobs)
        try:
            self.files.strict &= not job.boolean("skip_filechecks")
            cluster.jobs += map(self.counted, differences(job, shared, self._counters(queue, first)))
        except SourceError as error:
            if queue.size > 1:
                proc, _, _, *values = self.macros.counters
                row = "".join(f", {name} = {value}" for name, value in zip(queue.variables, values, strict=False))
                error.cause += f" (job {proc}{row[:200]})" if job.started or queue.variables else ""
            raise
        if self.inspect:
            self.inspect(job, first)
        self.macros.bind(())
        if not len(cluster.shared):
            cluster.shared.update(self.counted(shared))

    def counted(self, attributes: Attributes) -> Attributes:
        characters = self.characters + ATTRIBUTE_CHARACTERS * len(attributes)
        for value in attributes.values():
            if type(value) is str:
                characters += len(value)
            elif type(value) is Expr:
                characters += len(value.text)
        check_submission_size(characters)
        self.characters = characters
        return attributes

    def _counters(self, queue: Queue, proc: int) -> Iterator[tuple[int | str, ...]]:
        steps, gap_seen = range(queue.count), len(queue.variables) < 2
        for index, values in queue.items():
            if not gap_seen and "" in values:
                gap_seen = True
                cause = f"the row {queue.rows[index][:200]!r} leaves {queue.variables[values.index('')]} empty"
                fix = "Values are separated by a comma or by blanks; a blank before a comma makes an empty one."
                self.warn(SourceError(queue.path, queue.line, cause, fix))
            for step in steps:
                yield proc, step, index, *values
                proc += 1

    def _check_limits(self, total: int, queue: Queue) -> None:
        if 0 < self.max_jobs < total:
            raise PoolError(f"this would queue {total:,} jobs or more, and -maxjobs allows {self.max_jobs:,}")
        if total > 1 and total > (limit := self.config.integer("MAX_JOBS_PER_SUBMISSION")):
            cause = f"this brings the submission to {total:,} jobs, and the limit is {limit:,}"
            fix = "Submit them in parts, or have MAX_JOBS_PER_SUBMISSION raised."
            raise SourceError(queue.path, queue.line, cause, fix)
