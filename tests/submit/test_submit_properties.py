from contextlib import suppress

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from pool_daemons.classad import UNDEFINED, to_stored
from pool_daemons.errors import PoolError
from pool_daemons.jobs.arguments import join_arguments, split_arguments
from pool_daemons.submit.commands import COMMANDS

quick = settings(
    derandomize=True, deadline=None, max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture]
)
LINES = [
    "arguments = $(b)",
    'arguments = "$(a) $(b)"',
    '+args = "fixed"',
    "output = $(b)",
    "stream_output = $(a)",
    "transfer_output = $(a)",
    "request_gpus = $(a)",
    "gpus_minimum_memory = $(b)",
    "request_memory = $INT(a)G",
    "+requestcpus = $(b)",
    "transfer_input_files = $(b)",
    "max_retries = $(b)",
    "on_exit_hold = $(b)",
    "hold = $(a)",
    "priority = 3",
    "+JobPrio = $(b)",
    "+Tag = $(b:true)",
    "environment = A=$(b)",
    "getenv = $(a)",
    "log = l$(a)",
]


def typed(ad):
    return {
        name.lower(): (type(value), value)
        for name, value in ad.items()
        if value != to_stored(UNDEFINED) and name != "ProcId"
    }


@quick
@given(
    st.lists(st.sampled_from(LINES), max_size=8),
    st.lists(st.tuples(st.sampled_from("01"), st.sampled_from(["", "1", "1.0", "2"])), min_size=2, max_size=4),
)
def test_a_job_among_many_equals_that_job_by_itself(desk, lines, rows):
    text, options = "\n".join(lines), {"dry_run": True, "environ": {"X": "1"}}
    table = "\n".join(f"{a} {b}" for a, b in rows)
    together = desk.jobs(f"{text}\nqueue a, b from (\n{table}\n)", **options)
    alone = [desk.job(f"a = {a}\nb = {b}\n{text}", **options) for a, b in rows]
    assert list(map(typed, together)) == list(map(typed, alone))


@quick
@given(st.lists(st.text("ab \t'\"\\#é\u00a0", max_size=5), max_size=4))
def test_any_words_can_be_written_as_arguments(desk, words):
    written = join_arguments(words).replace('"', '""')
    assert split_arguments(desk.job(f'arguments = "{written}"')["Arguments"]) == words


PIECES = [
    *"\"'$(),:;[]=#/ -.01²",
    "$(Process)",
    "$$(",
    "G",
    "true",
    "x",
    "1e999",
    "9" * 25,
    "in ",
    "matching ",
    "\udcff",
]


@settings(quick, max_examples=600)
@given(
    st.sampled_from([f"{name} =" for name in COMMANDS if COMMANDS[name].summary] + ["queue", "+A =", ""] * 10),
    st.lists(st.sampled_from(PIECES), max_size=5).map("".join),
)
def test_any_line_gives_jobs_that_can_be_sent_or_a_message(desk, start, value):
    with suppress(PoolError):
        for cluster in desk.clusters(f"request_gpus = 1\n{start} {value}"):
            wire = cluster.shared.to_wire()
            assert type(cluster.shared).from_wire(wire) == cluster.shared
