"""The runner's core against a model of the queue, the scripts and the journal, with restarts at random points."""

import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pool_daemons.dag import read_dag
from pool_daemons.dag.rescue import apply_rescue
from pool_daemons.dagman import reports
from pool_daemons.dagman import state as s
from pool_daemons.dagman.core import Workflow

NO_LIMITS = dict.fromkeys(("maxjobs", "maxidle", "maxpre", "maxpost", "maxhold"), 0)


class World:
    """`codes` maps a node, or (node, attempt, step), to its result; a list of results makes that many jobs."""

    def __init__(self, dag, codes=None, always_run_post=False, **limits):
        self.dag, self.codes = dag, codes or {}
        self.settings = s.Settings(NO_LIMITS | limits, always_run_post, submit_attempts=3)
        self.journal, self.history, self.submitted, self.finished = [], [], [], []
        self.queue, self.arguments, self.now = {}, {}, 0.0
        self.restart()

    def restart(self):
        past = s.Past()
        for entry in self.journal:
            if isinstance(entry, s.Stop):
                past.stop = entry
            else:
                past.results[entry.step] = entry.code
        for job, (step, _) in [*self.queue.items(), *self.history]:
            past.jobs.setdefault(step, s.Jobs([])).left.add(job)
        for job, (step, code) in self.history:
            past.jobs[step].end(job, code)
        self.scripts = {}
        self.flow = Workflow(self.dag, 1, self.settings, past)

    def code(self, step):
        return self.codes.get(step, self.codes.get(step[0], 0) if step[2] == "JOB" else 0)

    def settle(self):
        while actions := self.flow.advance(self.now):
            for action in actions:
                self.perform(action)

    def perform(self, action):
        match action:
            case s.Result() | s.Stop():
                self.journal.append(action)
            case s.Submit():
                for run in action.runs:
                    self.submit(run)
            case s.StartScript(run=run, kind=kind):
                self.scripts[run, kind] = self.code((run.node.name, run.attempt, kind))
                self.arguments[run.node.name, kind] = " ".join(action.arguments)
            case s.KillScripts():
                self.scripts = dict.fromkeys(self.scripts, -9)
            case s.Remove():
                self.queue |= {
                    j: (step, s.JOB_REMOVED) for j, (step, _) in self.queue.items() if j[0] in action.clusters
                }

    def submit(self, run):
        step = run.node.name, run.attempt, "JOB"
        codes = self.code(step)
        if codes == s.NOT_SUBMITTED:
            return self.flow.submit_failed(run, "a mistake")
        self.submitted.append(step)
        cluster = len(self.submitted) + 1
        jobs = {(cluster, proc): (step, code) for proc, code in enumerate(codes if type(codes) is list else [codes])}
        self.queue |= jobs
        return self.flow.submitted(run, list(jobs))

    def step(self, choose=lambda things: things[0]):
        if not self.queue and not self.scripts:
            self.now = self.flow.next_wake()
        elif (thing := choose([*self.queue, *self.scripts])) in self.queue:
            self.history.append((thing, self.queue.pop(thing)))
            self.flow.job_ended(thing, self.history[-1][1][1])
        else:
            self.finished.append((thing[0].node.name, thing[0].attempt, thing[1]))
            self.flow.script_ended(*thing, self.scripts.pop(thing))
        self.settle()

    def run(self):
        self.settle()
        while self.flow.exit_code is None:
            self.step()
        return self

    @property
    def order(self):
        return "".join(name for name, *_ in self.submitted)

    def named(self, state):
        return "".join(node.name for node, run in self.flow.runs.items() if run.state == state)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("core")

    def read(names, *lines):
        (folder / "a.dag").write_text("\n".join([*(f"JOB {name} x" for name in names), *lines]))
        return read_dag(["a.dag"], str(folder))

    return read


def test_a_failure_stops_only_its_descendants(read):
    world = World(read("ABCDE", "PARENT A CHILD B C", "PARENT B C CHILD D", "PARENT C CHILD E"), {"B": 3}).run()
    assert (world.named(s.DONE), world.named(s.FAILED), world.named(s.FUTILE)) == ("ACE", "B", "D")
    assert (world.flow.exit_code, world.flow.status) == (1, s.NODE_FAILED)


@pytest.mark.parametrize(
    ("pre", "job", "post", "always", "ran", "told", "exit_code"),
    [
        (0, 3, 0, False, "A", "3 0 2.0", 0),
        (0, 0, 1, False, "A", "0 0 2.0", 1),
        (2, 0, 0, False, "", None, 1),
        (2, 0, 0, True, "", "-1004 2 -1.-1", 0),
        (7, 0, 1, True, "", None, 0),
        (0, s.NOT_SUBMITTED, 0, False, "", "-1001 0 -1.-1", 0),
        (0, [0, 4, 0], 0, False, "A", "4 0 2.2", 0),
    ],
)
def test_the_last_step_to_run_decides(read, pre, job, post, always, ran, told, exit_code):
    dag = read("A", "SCRIPT PRE A x", "SCRIPT POST A x $RETURN $pre_script_return $JOBID", "PRE_SKIP A 7")
    world = World(dag, {("A", 0, "PRE"): pre, "A": job, ("A", 0, "POST"): post}, always).run()
    assert (world.order, world.arguments.get(("A", "POST")), world.flow.exit_code) == (ran, told, exit_code)


def test_one_failed_job_removes_the_rest_of_its_node(read):
    dag = read("A", "SCRIPT POST A x $JOB_COUNT $JOB_ABORT_COUNT $EXIT_CODE_COUNTS $SUCCESS x$JOB")
    assert World(dag, {"A": [0, 4, 0, 0]}).run().arguments["A", "POST"] == "4 2 0:1,4:1 False x$JOB"


def test_retries_end_at_their_limit_or_at_unless_exit(read):
    world = World(read("AB", "RETRY ALL_NODES 2 UNLESS-EXIT 9"), {"A": 1, "B": 1, ("B", 1, "JOB"): 9}).run()
    assert sorted(world.order) == list("AAABB")


def test_a_deferred_script_waits_without_taking_a_place(read):
    world = World(read("AB", "SCRIPT DEFER 4 30 PRE ALL_NODES x"), {("A", 0, "PRE"): 4}, maxpre=1)
    world.settle()
    world.codes.clear()
    assert (world.run().order, world.now) == ("BA", 30)


def test_priorities_order_the_line_and_a_full_category_blocks_no_other(read):
    assert World(read("ABC", "PRIORITY C 5", "PRIORITY A -1"), maxjobs=1).run().order == "CBA"
    assert World(read("ABC", "CATEGORY A c", "CATEGORY B c", "MAXJOBS c 1")).run().order == "ACB"


def test_max_idle_lets_more_in_as_jobs_start(read):
    world = World(read("ABCDE"), maxidle=2)
    world.settle()
    assert world.order == "AB" and world.flow.waits_for_idle_jobs
    world.flow.surveyed(1, {})
    world.settle()
    assert world.order == "ABC"


@pytest.mark.parametrize(
    ("line", "exit_code", "status"), [("3", 3, s.ABORTED), ("3 RETURN 7", 7, s.ABORTED), ("3 RETURN 0", 0, s.OK)]
)
def test_an_abort_overrides_retries_and_removes_other_jobs(read, line, exit_code, status):
    world = World(read("AB", "RETRY ALL_NODES 2", f"ABORT-DAG-ON A {line}"), {"A": 3}).run()
    assert (world.order, world.flow.exit_code, world.flow.status) == ("AB", exit_code, status)
    assert world.history[-1][1][1] == s.JOB_REMOVED and world.named(s.FAILED) == "A"


@pytest.mark.parametrize("final_code", [0, 5])
def test_the_final_node_has_the_last_word(read, final_code):
    dag = read("AB", "FINAL Z x", "SCRIPT PRE Z x $DAG_STATUS $FAILED_COUNT", "ABORT-DAG-ON A 3")
    world = World(dag, {"A": 3, "Z": final_code}).run()
    assert (world.arguments["Z", "PRE"], world.flow.exit_code) == ("3 1", int(final_code != 0))
    assert world.flow.needs_rescue


def test_a_halted_dag_finishes_what_runs(read):
    world = World(read("AB", "PARENT A CHILD B", "SCRIPT POST A x"))
    world.settle()
    world.flow.halted = True
    assert (world.run().named(s.DONE), world.flow.status) == ("A", s.HALTED)


def test_a_long_chain_of_nodes_that_end_at_once(read):
    lines = [f"JOB n{i} x NOOP\nPARENT {f'n{i - 1}' if i else 'A'} CHILD n{i}" for i in range(3000)]
    assert World(read("A", *lines)).run().flow.counts[s.DONE] == 3001


def test_a_rescue_file_reads_back_whatever_the_names(read, tmp_path):
    names = ["a\\", "'\"b\"'", "\"'c'\"", "#d", "DONE"]
    lines = [*(f"JOB {name} x" for name in names), "RETRY A 5 UNLESS-EXIT 9"]
    world = World(read("A", *lines), {"A": 1, ("A", 2, "JOB"): 9}).run()
    (tmp_path / "rescue").write_text("\n".join(reports.rescue_lines(world.flow, reset_retries=False)))
    apply_rescue(again := read("A", *lines), str(tmp_path / "rescue"))
    assert [(node.done, node.retries) for node in again.nodes.values()] == [(False, 3)] + [(True, 0)] * 5


def random_dag(read, dice):
    names = "ABCDEFGH"
    lines, codes = ["FINAL Z x", "SCRIPT POST Z x"] * dice.randrange(2) + ["MAXJOBS c 1"], {}
    for index, name in enumerate(names):
        if index and dice.random() < 0.7:
            lines.append(f"PARENT {' '.join(dice.choices(names[:index], k=2))} CHILD {name}")
        choices = ["SCRIPT PRE {} x", "SCRIPT POST {} x", "RETRY {} 2", "CATEGORY {} c", "PRE_SKIP {} 2"]
        lines += [line.format(name) for line in choices if dice.random() < 0.5]
        for attempt in range(3):
            codes[name, attempt, "JOB"] = dice.choice([0, 0, 0, 0, 1, [0, 0], [0, 1, 0], s.NOT_SUBMITTED])
            codes |= {(name, attempt, kind): dice.choice([0, 0, 0, 0, 1, 2]) for kind in ("PRE", "POST")}
    return read(names, *lines), codes


@settings(derandomize=True, deadline=None, max_examples=200)
@given(seed=st.integers(0, 1 << 32), removed=st.booleans())
def test_restarts_neither_repeat_nor_lose_a_step(read, seed, removed):
    dice = random.Random(seed)
    dag, codes = random_dag(read, dice)
    calm, world = World(dag, codes).run(), World(dag, codes, maxjobs=2, maxpre=1, maxpost=2)
    world.settle()
    while world.flow.exit_code is None:
        queued = {step[0] for step, _ in world.queue.values()}
        assert len(queued) <= 2 and sum(dag.nodes[name].category == "c" for name in queued) <= 1
        assert all(world.flow.runs[parent].state == s.DONE for name in queued for parent in dag.nodes[name].parents())
        if dice.random() < 0.3:
            if world.queue and dice.random() < 0.5:  # a job ends while no runner is there
                world.history.append(world.queue.popitem())
            world.restart()
        elif removed and dice.random() < 0.1:
            world.flow.stop(s.DAG_REMOVED, 1, "it was removed")
        else:
            world.step(dice.choice)
        world.settle()
    assert not world.queue and not world.scripts
    assert len(set(world.submitted)) == len(world.submitted)
    if not removed:
        assert (sorted(world.submitted), sorted(world.finished)) == (sorted(calm.submitted), sorted(calm.finished))
        assert (world.flow.exit_code, world.flow.counts) == (calm.flow.exit_code, calm.flow.counts)
    ending = world.flow.exit_code, world.named(s.DONE)
    world.restart()
    assert not world.flow.advance(world.now) and (world.flow.exit_code, world.named(s.DONE)) == ending
