"""Working out where a DAG stands when its runner starts."""

from __future__ import annotations

from pool_daemons.commands.dag_job import NODES_LOG
from pool_daemons.dag.rescue import apply_rescue, rescue_numbers, rescue_path, set_aside
from pool_daemons.dagman import reports
from pool_daemons.dagman.core import Workflow
from pool_daemons.dagman.files import replace_file
from pool_daemons.dagman.journal import Header
from pool_daemons.dagman.state import DAG_REMOVED, Remove, Settings, Stop
from pool_daemons.jobs import values

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pool_daemons.commands.dag_options import Options
    from pool_daemons.config import Config
    from pool_daemons.dag import Dag
    from pool_daemons.dagman.journal import Journal
    from pool_daemons.dagman.schedd import Schedd


class Recovery:
    def __init__(self, dag: Dag, options: Options, config: Config, journal: Journal, schedd: Schedd) -> None:
        self.dag = dag
        self.options = options
        self.config = config
        self.journal = journal
        self.schedd = schedd
        self.stem = options.rescue_stem
        self.rescue_next = 0
        self.settings = Settings(
            options.limits(config),
            options.switch("alwaysrunpost", "dontalwaysrunpost", config.boolean("DAGMAN_ALWAYS_RUN_POST")),
            config.integer("DAGMAN_MAX_SUBMIT_ATTEMPTS"),
        )

    def workflow(self) -> Workflow:
        own_job = self.schedd.own_job
        job, header = (self.schedd.cluster, values.integer(own_job, "qdate")), self.journal.header
        restarted = values.integer(own_job, "numjobstarts") > 1
        if header and header.job == job:
            restarted = True
        else:
            if header and not self.journal.ended and self.options.carries_on(self.config):
                self._rescue_earlier_job(header)
            header = self._begin(job)
        self._take_up(header)
        if restarted:
            self.journal.past.jobs = self.schedd.past_jobs(self.schedd.cluster)
        flow = Workflow(self.dag, self.schedd.cluster, self.settings, self.journal.past)
        flow.notes += [f"Warning: {warning}" for warning in self.dag.warnings]
        if header.rescue_read:
            flow.notes.append(f"Carrying on from {rescue_path(self.stem, header.rescue_read)}")
        if restarted:
            flow.notes.append("Recovering: steps that ran before this start are listed again, and do not run again")
        return flow

    def write_rescue(self, flow: Workflow) -> None:
        if self.rescue_next:
            path = rescue_path(self.stem, self.rescue_next)
            lines = reports.rescue_lines(flow, self.config.boolean("DAGMAN_RESET_RETRIES_UPON_RESCUE"))
            replace_file(path, lines, durable=True)
            flow.notes.append(f"Wrote {path}. Submit the DAG again to run the nodes that are left.")

    def _begin(self, job: tuple[int, int]) -> Header:
        read = self.options.rescue_number(self.config)
        if read:
            set_aside(self.stem, read)
        highest = min(self.config.integer("DAGMAN_MAX_RESCUE_NUM"), 999)
        header = Header(*job, read, min(max(rescue_numbers(self.stem), default=0) + 1, highest))
        self.journal.begin(header)
        return header

    def _take_up(self, header: Header) -> None:
        self.rescue_next = header.rescue_next
        if header.rescue_read:
            apply_rescue(self.dag, rescue_path(self.stem, header.rescue_read))

    def _rescue_earlier_job(self, header: Header) -> None:
        """Write the rescue file that it could not, as when it was removed while held."""
        self._take_up(header)
        past = self.journal.past
        past.jobs = self.schedd.past_jobs(header.job[0], self.options.path(NODES_LOG))
        past.stop = Stop(DAG_REMOVED, 1)
        flow = Workflow(self.dag, header.job[0], self.settings, past)
        for action in flow.advance(0):
            if isinstance(action, Remove):  # or those nodes would run twice at once
                self.schedd.remove(action.clusters, "the DAG was submitted again")
        self.write_rescue(flow)
