import pytest


def seen(desk, statement, shown="$(a)", **options):
    return [job["Seen"] for job in desk.jobs(f'+Seen = "{shown}"\n{statement}', **options)]


@pytest.mark.parametrize(
    ("statement", "shown", "expected"),
    [
        ("queue 1 + 2", "$(JobId)", ["7.0", "7.1", "7.2"]),
        ("n = 2\nQUEUE $(n)", "$(Step)", ["0", "1"]),
        ("queue 0", "", []),
        ("queue in(x,y z)", "$(Item)", ["x", "y", "z"]),
        ("queue 2 a IN x y", "$(a)$(Step)$(Row)$(Process)", ["x000", "x101", "y012", "y113"]),
        ("queue a in [1::2] (p q r s)", "$(a)$(ItemIndex)", ["q1", "s3"]),
        ("queue a in (\nx\n# y\n\nz\n)", "$(a)", ["x", "z"]),
        ("queue a, b from (\n1 two, words\n3,4\n5\n)", "$(a)/$(b:none)", ["1/two, words", "3/4", "5/none"]),
        ("queue from table (\na,b\nx y, z\n)", "$(a)/$(b)", ["x y/z"]),
        ("queue a from seq 2 |", "$(a)", ["1", "2"]),
        ("queue a from (\nn$(Process)\nn$(Process)\n)", "$(a)", ["n0", "n1"]),
        ("queue a in {0} }", "{$(a)}", ["{{0}}", "{}}"]),
        ("a = kept\nqueue a in hidden\nqueue", "$(a)", ["hidden", "kept"]),
        ("n = $(Process) * 2\nqueue 2", "$INT(n,%02d)", ["00", "02"]),
    ],
)
def test_forms(desk, statement, shown, expected):
    assert seen(desk, statement, shown) == expected


@pytest.mark.parametrize("rows", ["1,x\n2,y\n", "\ufeff1,x\r\n2,y\r\n", "\n1 x\n \n2\ty\n\n", "1\x1fx\n2\x1fy"])
def test_rows_however_they_were_saved(desk, rows):
    desk.write("rows.txt", rows)
    assert seen(desk, "queue a, b from rows.txt", "$(a)/$(b)") == ["1/x", "2/y"]


def test_a_row_with_an_empty_value_gets_a_warning(desk):
    assert seen(desk, "queue a, b from (\n1;x\n)", "$(a)/$(b)") == ["1;x/"]
    assert "'1;x' leaves b empty" in desk.warnings[0]


def test_matching(desk):
    for name in ("b.dat", "a.dat", ".hidden.dat", "c.dat/inside"):
        desk.write(name)
    assert seen(desk, "queue a matching *.dat") == ["a.dat", "b.dat", "c.dat/"]
    assert seen(desk, "queue a matching files [b].dat *.dat") == ["b.dat", "a.dat"]
    assert seen(desk, "queue a matching dirs [:1] *.dat") == ["c.dat/"]
    assert seen(desk, "queue a matching *.none") == []
    assert "*.none matches nothing" in desk.warnings[0]


@pytest.mark.parametrize(
    ("text", "clue"),
    [
        ("queue many", "number of jobs"),
        ("queue 2 # two", "comment"),
        ("queue = 3", "equals sign"),
        ("qeueu 2", "Did you mean queue?"),
        ("queue a in [::-1] (x y)", "not a slice"),
        ("queue a in (\nx", "never closed"),
        ("queue a from absent.txt", "absent.txt"),
        ("queue a from false |", "status 1"),
        ("queue 1000000000000", "MAX_JOBS_PER_SUBMISSION"),
        ("request memory = 1", "Did you mean request_memory?"),
        ("a = $(a2)\na2 = $(a)\nqueue $(a)", "circle"),
    ],
)
def test_mistakes_name_their_line(desk, text, clue):
    said = desk.refusal(text)
    assert clue in said
    assert said.startswith("job.sub, line 4: " if clue == "circle" else "job.sub, line 2: ")


def test_queue_inside_a_condition_is_explained(desk):
    assert "line 3: a queue statement cannot stand between" in desk.refusal("if true\nqueue\nendif")


def test_rows_in_utf16_are_refused(desk):
    (desk.directory / "rows.txt").write_text("a\nb\n", encoding="utf-16")
    assert "UTF-16" in desk.refusal("queue a from rows.txt")


def test_a_new_executable_starts_a_cluster(desk):
    clusters = desk.clusters("arguments = $(JobId)\nqueue\nqueue\nexecutable = /bin/sh\nqueue")
    assert [[each.ad(proc)["Args"] for proc in range(len(each.jobs))] for each in clusters] == [["7.0", "7.1"], ["8.0"]]


def test_includes_start_at_the_submissions_directory(desk):
    desk.write("common.inc", "arguments = common\n")
    assert desk.job("include : common.inc\narguments = $(arguments) mine")["Args"] == "common mine"


def test_lines_from_outside_the_file(desk):
    options = {"definitions": ["a=early", "b=early"], "appended": ["c = $(C) late"]}
    shown = "$(a) $(b) $(c)"
    assert seen(desk, "b = file\nc = file\nqueue\nqueue", shown, **options) == ["early file file late"] * 2
    assert seen(desk, "c = 1\nqueue\nc = 2\nqueue", "$(c)", **options) == ["1 late", "2 late"]
    assert seen(desk, "", queue="a in x y") == ["x", "y"]
    assert "-queue" in desk.refusal("queue", queue="2")


def test_a_file_with_no_queue_statement_makes_one_job(desk):
    assert len(desk.jobs("")) == 1
    assert "no queue statement" in desk.warnings[0]


@pytest.mark.parametrize("row", ["# exported today", "s1,10,"])
def test_comments_and_last_commas_in_a_file_of_rows_are_data_with_a_warning(desk, row):
    desk.write("rows.txt", row)
    assert seen(desk, "queue a from rows.txt") == [row]
    assert f"{row!r} is taken as it stands" in desk.warnings[0]
