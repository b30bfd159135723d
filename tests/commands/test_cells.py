from hypothesis import given, settings
from hypothesis import strategies as st

from pool_daemons.commands import job_tables
from pool_daemons.commands.cli import Arguments, Given
from pool_daemons.commands.status_tables import VIEWS
from pool_daemons.commands.table import Column, Table

VALUES = st.one_of(
    st.booleans(),
    st.integers(-(2**63), 2**63 - 1),
    st.floats(),
    st.text(max_size=6),
    st.sampled_from(["\x1b[2J", "a\nb", "\u202e", ("undefined",), ("error",), ('{ 1,"\\n" }',), ('"\\377"',)]),
)
OPTIONS = ("", "hold", "idle", "run", "dag", "cputime")
COLUMNS = {
    *(column for name in OPTIONS for column in job_tables.queue_columns(Arguments([Given(name, [])]))),
    *job_tables.HISTORY,
    *(column for view in VIEWS.values() for column in view.columns),
}


@settings(derandomize=True, deadline=None, max_examples=100)
@given(st.lists(VALUES, min_size=4, max_size=4))
def test_any_value_in_any_column_stays_one_printable_cell(values):
    for column in COLUMNS:
        if "ClusterId" not in column.inputs:  # the schedd sets ids, and no edit can change them
            assert column.render(*values[: len(column.inputs)]).isprintable()


def test_columns_grow_to_fit_every_chunk():
    table = Table([Column("A", -2, "a"), Column("B", 1, "b"), Column("C", -9, "a")])
    assert table.fill([[("x", 1), ("x", 2)], [], [("wide", 100)]]).lines() == [
        "A      B C",
        "x      1 x",
        "x      2 x",
        "wide 100 wide",
    ]
