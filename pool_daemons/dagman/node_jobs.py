"""From a node to its jobs, through the submit library."""

from __future__ import annotations

import os

from pool_daemons.commands import cli, dag_job, last_good, submitting
from pool_daemons.commands.dag_job import literal
from pool_daemons.commands.dag_options import INHERITED_FLAGS, RUNNER_FLAGS, Options
from pool_daemons.config.lines import BLANKS, read_text
from pool_daemons.dag.graph import APPEND, PREPEND
from pool_daemons.dagman.state import FAILED
from pool_daemons.errors import PassingError, PoolError
from pool_daemons.submit import Submission
from pool_daemons.submit.files import located
from pool_daemons.wire.client import Connection

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pool_daemons.classad import Ad, Stored
    from pool_daemons.config import Config
    from pool_daemons.dag import Node
    from pool_daemons.dagman.core import Workflow
    from pool_daemons.dagman.state import Run
    from pool_daemons.submit import Cluster

MAX_PARENT_NAMES = 100
NOTHING = "$(DAG_NOTHING)"  # keeps a blank or a backslash from being the end of a line


class NodeJobs:
    def __init__(self, flow: Workflow, options: Options, config: Config, own_job: Ad) -> None:
        self.flow = flow
        self.options = options
        self.config = config
        self.schedd = Connection(config, "schedd")
        self.numbers: list[int] = []  # of clusters that are open on the connection and unused, the lowest last
        self.priority = options.arguments.integer("priority", config.integer("DAGMAN_DEFAULT_PRIORITY"))
        self.append_variables = config.boolean("DAGMAN_DEFAULT_APPEND_VARS")
        self.described: set[str] = set()
        self.warned: set[str] = set()
        inherited = {
            "accounting_group": own_job.get("AcctGroup"),
            "accounting_group_user": own_job.get("AcctGroupUser"),
        }
        self.defaults = {name: value for name, value in inherited.items() if isinstance(value, str)}
        self.batch_name = own_job.get("JobBatchName")
        self.attributes: dict[str, Stored] = {
            "DAGManJobId": flow.cluster,
            "DAGManNodesLog": options.path(dag_job.NODES_LOG),
            "JobBatchId": own_job.get("JobBatchId") or f"{flow.cluster}.0",
        }
        quiet = config.boolean("DAGMAN_SUPPRESS_NOTIFICATION")
        if options.switch("suppress_notification", "dont_suppress_notification", quiet):
            self.attributes["JobNotification"] = 0

    def submit(self, runs: list[Run]) -> None:
        """Queue these nodes in one commit, and tell the core how each fared."""
        self._reserve(len(runs))
        prepared: dict[Run, list[Cluster]] = {}
        for run in runs:
            try:
                prepared[run] = self._prepare(run)
            except PassingError:
                raise
            except PoolError as error:
                self.flow.submit_failed(run, str(error))
        try:
            submitting.commit(self.schedd, [cluster for clusters in prepared.values() for cluster in clusters])
        except PassingError:
            raise
        except PoolError as error:
            self.schedd.close()  # which gives up the refused clusters
            self.schedd, self.numbers = Connection(self.config, "schedd"), []
            for run in prepared:
                if len(prepared) > 1:  # find out which of them the schedd objects to
                    self.submit([run])
                else:
                    self.flow.submit_failed(run, str(error))
            return
        for run, clusters in prepared.items():
            self.flow.submitted(run, [(each.number, proc) for each in clusters for proc in range(len(each.jobs))])

    def _prepare(self, run: Run) -> list[Cluster]:
        node = run.node
        directory = located(self.options.directory, node.directory or ".").rstrip("/") or "/"
        text, path = self._subdag(run, directory) if node.is_subdag else description(node, directory)
        parents = parent_names(node)
        submission = Submission(
            text, path, self.config, directory, appended=self._appended(node), warn_unused=path not in self.described
        )
        self.described.add(path)
        self._define(submission, run, parents)
        clusters = self._clusters(submission)
        if not clusters:
            raise PoolError(f"{path} queues no jobs", "To skip the node's job, mark it NOOP.")
        self.flow.notes += [f"Warning: {warning}" for warning in submission.warnings if warning not in self.warned]
        self.warned.update(submission.warnings)
        own: dict[str, Stored] = {
            "DAGNodeName": node.name,
            "DAGManNodeRetry": run.attempt,
            "DAGParentNodeNames": parents,
            "SubmitEventNotes": f"DAG Node: {node.name}",
        }
        for cluster in clusters:
            cluster.shared.update(self.attributes | own)
            if self.batch_name and (node.is_subdag or "JobBatchName" not in cluster.shared):
                cluster.shared["JobBatchName"] = self.batch_name
        return clusters

    def _reserve(self, count: int) -> None:
        """Have that many cluster numbers at hand, for the price of one round trip."""
        missing = range(count - len(self.numbers))
        for _ in missing:
            self.schedd.send({"type": "NewCluster"})
        self.numbers[:0] = reversed([self.schedd.receive()["cluster"] for _ in missing])

    def _clusters(self, submission: Submission) -> list[Cluster]:
        taken: list[int] = []

        def new_cluster() -> int:
            self._reserve(1)
            taken.append(self.numbers.pop())
            return taken[-1]

        try:
            return list(submission.clusters(new_cluster))
        except PoolError:
            self.numbers += reversed(taken)  # the schedd lets a connection hold only so many
            raise

    def _define(self, submission: Submission, run: Run, parents: str) -> None:
        node, macros = run.node, submission.macros
        given = self.defaults | {
            "JOB": node.name,
            "NODE_NAME": node.name,
            "DAG_NODE_NAME": node.name,
            "RETRY": str(run.attempt),
            "DAG_STATUS": str(self.flow.status),
            "FAILED_COUNT": str(self.flow.counts[FAILED]),
            "DAG_PARENT_NAMES": parents,
            "DAGManJobId": str(self.flow.cluster),
        }
        if priority := self.priority + node.priority:
            given["priority"] = str(priority)
        for name, value in given.items():
            macros.define(name, literal(value), node.source.path, node.source.line)
        macros.used.update(name.lower() for name in given)
        for line in node.variables:
            if line.position == PREPEND or not (line.position or self.append_variables):
                for name, value in line.values.items():
                    macros.define(name, value, line.source.path, line.source.line)
                    macros.used.add(name.lower())

    def _appended(self, node: Node) -> list[str]:
        """As in HTCondor, plain VARS give way to a submit file, but not to an inline description."""
        by_default = self.append_variables or node.inline
        lines = [line for line in node.variables if line.position == APPEND or (not line.position and by_default)]
        return [f"{name} = {whole_line(value)}" for line in lines for name, value in line.values.items()]

    def _subdag(self, run: Run, directory: str) -> tuple[str, str]:
        node = run.node
        if not self.config.boolean("DAGMAN_GENERATE_SUBDAG_SUBMITS"):
            return read_description(node, node.file + dag_job.SUBMIT_FILE, directory)
        # A retry carries on from the sub-DAG's rescue file, which -force would set aside.
        words = self.options.words_for([flag for flag in INHERITED_FLAGS if flag.name != "force" or not run.attempt])
        words += ["-priority", str(self.priority + node.priority), dag_job.as_argument(node.file)]
        if folder := self.options.arguments.value("outfile_dir"):
            words += ["-outfile_dir", os.path.join(self.options.directory, folder)]
        options, config = Options(cli.parse(words, RUNNER_FLAGS), directory), last_good.load("DAGMAN")
        text = dag_job.submit_text(options, options.read(config), config)
        dag_job.install(options, text)
        return text, os.path.join(node.directory, node.file + dag_job.SUBMIT_FILE)


def description(node: Node, directory: str) -> tuple[str, str]:
    """A node's submit commands, and what messages call them."""
    if node.inline:
        return node.inline.body or "", f"{node.inline.path} (the description of {node.file})"
    return read_description(node, node.file, directory)


def read_description(node: Node, file: str, directory: str) -> tuple[str, str]:
    """Read anew for each node, since an earlier step may have rewritten it."""
    path = os.path.join(node.directory, file)
    try:
        return read_text(os.path.join(directory, file), path), path
    except OSError as error:
        raise node.source.error(f"cannot read the submit file {path}: {error.strerror}", "Check its name.") from None


def whole_line(value: str) -> str:
    return f"{NOTHING}{value}{NOTHING}" if value.strip(BLANKS + "\\") != value else value


def parent_names(node: Node) -> str:
    """Empty if there are many, as in HTCondor."""
    if sum(len(link.parents) for link in node.links_in) > MAX_PARENT_NAMES:
        return ""
    return ",".join(dict.fromkeys(parent.name for parent in node.parents()))
