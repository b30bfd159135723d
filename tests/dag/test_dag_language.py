import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pool_daemons.dag import read_dag
from pool_daemons.dag.checks import check_files
from pool_daemons.dag.rescue import apply_rescue
from pool_daemons.dag.statements import FORMS
from pool_daemons.errors import PoolError


@pytest.fixture
def read(tmp_path):
    def read(text, others=None, files=("a.dag",), **options):
        for name, content in {"a.dag": text, **(others or {})}.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_bytes(content.encode())
        return read_dag(files, str(tmp_path), **options)

    return read


def edges(dag):
    return {(parent.name, node.name) for node in dag.nodes.values() for parent in node.parents()}


def values(node):
    return {name: value for line in node.variables for name, value in line.values.items()}


def test_keywords_take_any_case_and_lines_any_order(read):
    dag = read(
        "\ufeffparent a Child A\r\n\r\n# note\r\nretry a 2 unless-exit 9\r\n"
        "job a x\r\n\tJob A \\\r\n y noop dir d done\r\n"
    )
    lower, upper = dag.nodes.values()
    assert edges(dag) == {("a", "A")}
    assert (lower.retries, lower.unless_exit) == (2, 9)
    assert (upper.file, upper.directory, upper.noop, upper.done) == ("y", "d", True, True)


def test_quotes_let_a_path_hold_blanks(read):
    node = read("""JOB é$:/"x "my  file.sub" DIR 'it"s here'""").nodes['é$:/"x']
    assert (node.file, node.directory) == ("my  file.sub", 'it"s here')


def test_vars(read):
    node = read(r'''JOB A a
        VARS A x="1 \"q\" \\ z"y = ""  +Tag="\"s\"" append="a=b"
        VARS A APPEND z="it's\\"''').nodes["A"]
    assert values(node) == {"x": '1 "q" \\ z', "y": "", "MY.Tag": '"s"', "append": "a=b", "z": "it's\\"}
    assert [line.position for line in node.variables] == ["", "APPEND"]


def test_the_last_line_wins_and_all_nodes_skips_the_final_node_and_splices(read):
    dag = read(
        "JOB A a\nJOB B a\nFINAL Z a\nSPLICE S b.dag\nRETRY A 9\nRETRY all_nodes 3\nRETRY B 1", {"b.dag": "JOB X a"}
    )
    assert {name: node.retries for name, node in dag.nodes.items()} == {"A": 3, "B": 1, "Z": 0, "S+X": 0}


def test_scripts_keep_their_arguments_as_typed(read):
    script = read('JOB A a\nSCRIPT DEFER 4 30 DEBUG out all POST A run.sh "a b" $JOB').nodes["A"].scripts["POST"]
    assert (script.program, script.arguments) == ("run.sh", ['"a', 'b"', "$JOB"])
    assert (script.defer, script.debug) == ((4, 30), ("out", "ALL"))


def test_inline_descriptions(read):
    dag = read("JOB A {\nx = 1\n} DIR d\nJOB B shared\nSUBMIT-DESCRIPTION shared @=end\n}\nqueue 2\n@end")
    assert (dag.nodes["A"].inline.body.split(), dag.nodes["A"].directory) == (["x", "=", "1", "queue"], "d")
    assert dag.nodes["B"].inline.body == "}\nqueue 2"


def test_splices_join_at_their_ends_and_scope_their_categories(read):
    inner = "JOB X x DIR e\nJOB Y y\nPARENT X CHILD Y\nCATEGORY X c\nCATEGORY Y +all\nMAXJOBS c 5"
    dag = read(
        "JOB A a\nSPLICE S in.dag DIR d\nSPLICE T in.dag DIR d\nPARENT A CHILD S\nPARENT S CHILD T\nMAXJOBS T+c 2",
        {"d/in.dag": "INCLUDE body.dag", "d/body.dag": inner},
    )
    assert edges(dag) == {("A", "S+X"), ("S+X", "S+Y"), ("S+Y", "T+X"), ("T+X", "T+Y")}
    assert [(node.directory, node.category) for node in dag.nodes.values()][1:3] == [("d/e", "S+c"), ("d", "+all")]
    assert dag.category_limits == {"S+c": 5, "T+c": 2}


def test_several_files_are_numbered(read):
    dag = read("JOB A a", {"d/b.dag": "JOB A a"}, files=["a.dag", "d/b.dag"], own_directories=True)
    assert {name: node.directory for name, node in dag.nodes.items()} == {"0.A": "", "1.A": "d"}


def test_a_wide_parent_line_is_stored_once(read):
    parents, children = ([f"{side}{index}" for index in range(1000)] for side in "pc")
    dag = read("".join(f"JOB {n} a\n" for n in parents + children) + " ".join(["PARENT", *parents, "CHILD", *children]))
    assert sum(len(node.links_in) + len(node.links_out) for node in dag.nodes.values()) == 2000


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("PARENT first CHILD secnd", "no node named secnd. Did you mean second?"),
        ("PARENT second CHILD first", "cycle: first -> second -> first"),
        ("PARENT first CHILD first", "cycle: first -> first"),
        ("PARENT first second", "the word CHILD"),
        ("PARENT first CHILD last", "does not apply to the FINAL node"),
        ("JOB first b", "already defined in a.dag, line 1"),
        ("JOB a+b c", "cannot be a name"),
        ("JOB child c", "cannot be a name"),
        ("JOB third", "JOB lacks a file"),
        ("JOB third c # why", "Move the comment"),
        ("JOB third {", "never closed"),
        ("FINAL other c", "already the FINAL node"),
        ("RETRY first many", "whole number, not 'many'"),
        ("RETRY first -1", "must be from 0"),
        ("MAXJOBS big 0", "must be from 1"),
        ("VARS first x=1", 'NAME="VALUE"'),
        ('VARS first x="1', "closing double quote"),
        ('VARS first x="1", y="2"', "not a name"),
        (r'VARS first x="C:\new"', r"\n means nothing"),
        ("SCRIPT first run.sh", "lacks PRE or POST"),
        ("SUBDAG inner b.dag", "lacks EXTERNAL"),
        ("SERVICE watch c", "SERVICE is not implemented"),
        ("PARNET first CHILD second", "Did you mean PARENT?"),
        ("executable = x", "condor_submit"),
        ("SET_JOB_ATTR Note = two words", "not an expression"),
        ("INCLUDE a.dag", "include itself"),
        ("SPLICE S a.dag", "include itself"),
        ("INCLUDE none.dag", "cannot read the DAG file none.dag"),
        ("REJECT", "marked REJECT"),
    ],
)
def test_a_mistake_names_its_line(read, line, said):
    with pytest.raises(PoolError) as caught:
        read(f"JOB first a\nJOB second a\nFINAL last a\nPARENT first CHILD second\n{line}\n")
    assert str(caught.value).startswith("a.dag, line 5: ") and said in str(caught.value)


def test_splices_that_multiply_are_refused_before_they_are_built(read):
    files = {f"{level}.dag": "".join(f"SPLICE s{n} {level + 1}.dag\n" for n in range(10)) for level in range(12)}
    with pytest.raises(PoolError, match="over 1,000,000 nodes"):
        read("INCLUDE 0.dag", files | {"12.dag": "JOB A a"})


def test_a_missing_file_is_an_error_only_if_nothing_could_make_it(read):
    with pytest.raises(PoolError, match=r"line 1: the submit file d/x\.sub of node A does not exist"):
        check_files(read("JOB A x.sub DIR d"))
    with pytest.raises(PoolError, match=r"line 2: the PRE script a\.dag of node A is not executable"):
        check_files(read("JOB A x.sub NOOP\nSCRIPT PRE A a.dag"))
    warnings = check_files(read("JOB A x DONE\nJOB B y\nJOB C z\nPARENT A CHILD B\nSCRIPT PRE C /bin/true"))
    assert [warning.split(":")[0] for warning in warnings] == ["a.dag, line 2", "a.dag, line 3"]


def test_a_rescue_file_may_name_a_node_that_has_gone(read, tmp_path):
    dag = read("JOB A a\nJOB B a\nRETRY B 5", {"rescue": "# note\nDONE A\nDONE gone\nRETRY B 2\n"})
    apply_rescue(dag, str(tmp_path / "rescue"))
    assert [(node.done, node.retries) for node in dag.nodes.values()] == [(True, 0), (False, 2)]
    assert "no longer has a node named gone" in dag.warnings[0]


@pytest.fixture(scope="module")
def read_any(tmp_path_factory):
    folder = tmp_path_factory.mktemp("any")

    def read(text):
        (folder / "a.dag").write_text(text)
        return read_dag(["a.dag"], str(folder))

    return read


@settings(derandomize=True, deadline=None)
@given(value=st.text(st.characters(codec="utf-8", exclude_characters="\0\r\n") | st.sampled_from('\\" =')))
def test_any_value_survives_its_escapes(read_any, value):
    escaped = value.replace("\\", "\\\\").replace('"', '\\"')
    assert values(read_any(f'JOB A a\nVARS A x="{escaped}" y="1"').nodes["A"]) == {"x": value, "y": "1"}


WORDS = [
    "A",
    "B",
    "CHILD",
    "DIR",
    "PRE",
    "EXTERNAL",
    "SET",
    "1",
    "-",
    "{",
    "}",
    "@=",
    "@",
    '"',
    '""',
    'x="1"',
    "\\",
    "=",
]
LINES = st.builds(
    lambda key, rest: " ".join([key, *rest]),
    st.sampled_from([*FORMS, "}"]),
    st.lists(st.sampled_from(WORDS), max_size=4),
)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(lines=st.lists(LINES, max_size=3))
def test_any_text_is_read_or_refused_with_a_place(read_any, lines):
    try:
        assert "A" in read_any("\n".join(["JOB A a", *lines])).nodes
    except PoolError as error:
        assert str(error).startswith("a.dag, line ")
