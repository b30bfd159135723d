"""Files past a limit, given to the real commands under caps on memory and processor time."""

from itertools import pairwise

import pytest

JOB = "executable = /bin/true\n"
MIB = 1 << 20
slow = pytest.mark.slow


def doubling(seed, times):
    """Macros M0 to M`times`, each of which is the one before it twice."""
    return f"M0 = {seed}\n" + "".join(f"M{n + 1} = $(M{n})$(M{n})\n" for n in range(times))


def self_doubling(name, times):
    return f"{name} = xxxxxxxx\n" + f"{name} = $({name})$({name})\n" * times


def fan(line, leaf, levels=15, width=10):
    """`main` and the files below it, each of which names the next one `width` times."""
    names = ["main", *(f"f{level}" for level in range(levels))]
    files = {
        name: "".join(line.format(n=n, inner=inner) + "\n" for n in range(width)) for name, inner in pairwise(names)
    }
    return files | {names[-1]: leaf}


def nodes(count):
    return "".join(f"JOB n{n} job.sub\n" for n in range(count))


def write(desk, files):
    for name, text in files.items():
        (desk.work / name).write_text(text)


COSTLY = 'size(split("' + "a " * 50_000 + '"))'
# What configuration and submit files share. Each sets or reads X.
SHARED = {
    "doubling macros": (lambda: {"main": doubling("x", 60) + "X = $(M60)\n"}, "100,000 steps"),
    "doubling nothing": (lambda: {"main": doubling("", 60) + "X = $(M60)\n"}, "100,000 steps"),
    "doubling long text": (lambda: {"main": doubling("x" * MIB, 6) + "X = $(M6)\n"}, "16 MiB of text"),
    "doubling an evaluation": (lambda: {"main": f"E = {COSTLY}\n{doubling('$INT(E)', 14)}X = $(M14)\n"}, "16 MiB"),
    "doubling a cut of long text": (
        lambda: {"main": self_doubling("L", 20) + doubling("$SUBSTR(L,1,1)", 13) + "X = $(M13)\n"},
        "16 MiB",
    ),
    "a macro that doubles itself": (lambda: {"main": self_doubling("X", 60)}, "16 MiB of text"),
    "many that double themselves": (
        lambda: {"main": "".join(self_doubling(f"A{n}", 20) for n in range(1000))},
        "over 64 MiB in all",
    ),
    "endless additions": (lambda: {"main": self_doubling("X", 17) + "X = $(X) more\n" * 5000}, "copied over 4 GiB"),
    "a line of macros": (
        lambda: {"main": "".join(f"M{n} = $(M{n + 1})\n" for n in range(5000)) + "M5000 = x\nX = $(M0)\n"},
        "more than 64 deep",
    ),
    "nested defaults": (lambda: {"main": "X = " + "$(A:" * 5000 + ")" * 5000}, "more than 64 deep"),
    "millions of references": (lambda: {"main": "X = " + "$(a)" * (4 * MIB)}, "100,000 steps"),
    "a long line that is no statement": (lambda: {"main": "x" * (16 * MIB)}, "line 1"),
    "an endless file": (lambda: {"main": "include : /dev/zero\n"}, "over 64 MiB"),
    "an endless command": (lambda: {"main": "include command : yes\n"}, "printed over 64 MiB"),
    "a file that includes itself": (lambda: {"main": "include : main\n"}, "more than 20 deep"),
    "includes that multiply": (lambda: fan("include : {inner}", ""), "over 50,000 times"),
    "long includes that multiply": (lambda: fan("include : {inner}", f"X = {'x' * 9999}\n"), "over 16 MiB in all"),
}
SUBMIT = {
    "a huge count": ("queue 1000000000000", "the limit is 20,000"),
    "a computed count": ("queue pow(10, 12)", "the limit is 20,000"),
    "Python's power": ("queue 10**12", "needs a number of jobs"),
    "a count past 64 bits": ("queue 1e300", "needs a number of jobs"),
    "a count for each row": ("queue 15000 in (a, b)", "30,000 jobs"),
    "a slice of 5,000 digits": (f"queue in [:{'9' * 5000}] (a, b)", "is not a slice"),
    "endless rows": ("queue from /dev/zero", "over 64 MiB"),
    "rows from an endless command": ("queue from yes |", "printed over 64 MiB"),
    "large jobs that differ": (self_doubling("L", 16) + '+Note = "$(L)$(Process)"\nqueue 20000', "256 MiB"),
    "a deep expression": ("requirements = " + "(" * 9999 + "1" + ")" * 9999, "more than 150 levels"),
    "a long expression": ("requirements = " + "a||" * 60_000 + "a", "100,000 tokens"),
    "a long string": (f'+Note = "{"x" * MIB}"', "1,048,576 characters"),
}
DAG = {
    "splices that multiply": (lambda: fan("SPLICE s{n} {inner}", nodes(1)), "over 1,000,000 nodes"),
    "includes that multiply": (lambda: fan("INCLUDE {inner}", "RETRY ALL_NODES 1\n"), "over 64 MiB"),
    "a file that splices itself": (lambda: {"main": "SPLICE s main\n"}, "more than 20 deep"),
    "depth made of files already read": (
        lambda: (
            {f"f{n + 1}": f"SPLICE s f{n}\n" for n in range(1500)}
            | {"f0": nodes(1), "main": "".join(f"SPLICE s{n} f{n}\n" for n in range(1501))}
        ),
        "more than 20 deep",
    ),
    "a long name for many nodes": (lambda: {"main": f"SPLICE {'s' * MIB} f\n", "f": nodes(5000)}, "over 64 MiB"),
    "many lines for all nodes": (
        lambda: {"main": nodes(5000) + 'VARS ALL_NODES a="b"\n' * 100_000},
        "over 10,000,000 nodes",
    ),
    "an endless file": (lambda: {"main": "INCLUDE /dev/zero\n"}, "over 64 MiB"),
}


@pytest.mark.parametrize("case", SHARED)
def test_a_configuration_past_a_limit_is_refused(desk, refusal, case):
    files, complaint = SHARED[case]
    write(desk, files())
    desk.env["CONDOR_CONFIG"] = "main"
    assert complaint in refusal("condor_config_val", "X")


@slow
@pytest.mark.parametrize("case", SHARED)
def test_a_submit_file_shares_those_limits(desk, refusal, case):
    files, complaint = SHARED[case]
    write(desk, files())
    assert complaint in refusal("condor_submit", "-dry-run", "-", "main", "-append", JOB + "arguments = $(X)")


@slow
@pytest.mark.parametrize("kind", ["config", "submit"])
@pytest.mark.parametrize("case", [case for case in SHARED if "endless" not in case])  # it opens no device
def test_the_linter_ends_too(desk, case, kind):
    files = SHARED[case][0]()
    files["main"] += "\nSTART = $(X)\n" if kind == "config" else f"\n{JOB}arguments = $(X)\nqueue\n"
    write(desk, files)
    done = desk.run("poolctl", "lint", "--no-pool", "--kind", kind, "main", check=False)
    assert done.returncode in (1, 2) and "Traceback" not in done.stderr, done.stderr[-2000:]


@pytest.mark.parametrize("case", SUBMIT)
def test_a_submission_past_a_limit_is_refused(desk, refusal, case):
    text, complaint = SUBMIT[case]
    write(desk, {"main": JOB + text})
    assert complaint in refusal("condor_submit", "-dry-run", "-", "main")


def test_a_slice_may_reach_far_past_the_rows(desk):
    write(desk, {"main": f"{JOB}queue in [-{10**30}:{10**30}] (a, b)"})
    assert "2 job(s)" in desk.out("condor_submit", "-dry-run", "/dev/null", "main")


@pytest.mark.parametrize("case", DAG)
def test_a_dag_past_a_limit_is_refused(desk, refusal, case):
    files, complaint = DAG[case]
    write(desk, files() | {"job.sub": JOB})
    assert complaint in refusal("condor_submit_dag", "-no_submit", "main")


@slow
@pytest.mark.parametrize("case", [case for case in DAG if "endless" not in case])
def test_the_linter_names_a_dags_limit(desk, refusal, case):
    files, complaint = DAG[case]
    write(desk, files() | {"job.sub": JOB})
    assert complaint in refusal("poolctl", "lint", "--no-pool", "--kind", "dag", "main")


@slow
def test_splices_that_multiply_directories_are_refused(desk, refusal):
    for name in "0123456789":
        (desk.work / name).symlink_to(".")
    write(desk, fan("SPLICE s{n} {inner} DIR {n}", ""))
    assert "over 100,000 files" in refusal("condor_submit_dag", "-no_submit", "main")


@pytest.mark.parametrize(
    ("argv", "complaint"),
    [
        ("condor_submit /dev/zero", "over 64 MiB"),
        ("condor_submit_dag -no_submit /dev/zero", "over 64 MiB"),
        ("classad_eval -file /dev/zero 1", "over 64 MiB"),
        ("condor_wait /dev/zero", "not a regular file"),
        ("condor_qsub /dev/zero", "is a program"),
        ("poolctl lint /dev/zero", "not a file"),
    ],
)
def test_an_endless_file_is_refused(refusal, argv, complaint):
    assert complaint in refusal(*argv.split())


@pytest.mark.parametrize(
    ("script", "complaint"),
    [
        ("#PBS -N a\n" + "echo hello\n" * 20_000, "over 200,000 characters"),
        ("#PBS -t 1-999999999\ntrue\n", "999,999,999 tasks"),
        ("#SBATCH -w n[1-999999]\ntrue\n", "more than 1,000 hosts"),
    ],
    ids=["length", "array", "hosts"],
)
def test_a_batch_script_past_a_limit_is_refused(desk, refusal, script, complaint):
    write(desk, {"main": script})
    assert complaint in refusal("condor_qsub", "--dry-run", "main")


def test_a_log_whose_event_never_ends_is_refused(desk, refusal):
    write(desk, {"job.log": "000 (001.000.000) 2030-01-01 00:00:00 Job submitted\n" + "x" * (2 * MIB)})
    assert "longer than 1,048,576 bytes" in refusal("condor_wait", "job.log")


@pytest.mark.parametrize(
    ("seed", "rung"),
    [("1", "A{n} + A{n}"), ('"x"', "strcat(A{n}, A{n})"), ("{1}", "{{A{n}, A{n}}}"), ("1", 'eval("A{n} + A{n}")')],
)
def test_an_expression_that_doubles_gives_error(desk, seed, rung):
    ad = f"A0 = {seed}; " + "; ".join(f"A{n + 1} = {rung.format(n=n)}" for n in range(60))
    assert desk.out("classad_eval", "-quiet", ad, "size(join(A60))" if "{{" not in rung else "A60.x") == "error\n"


@pytest.mark.parametrize(
    "expression",
    [f'regexp("(a|aa)+$", "{"a" * 99}b")', 'regexp("((a{999}){999}){999}", "a")', f'regexp("{"a" * 16_001}", "a")'],
    ids=["backtracking", "repeats", "length"],
)
def test_a_runaway_pattern_gives_error(desk, expression):
    assert desk.out("classad_eval", "-quiet", expression) == "error\n"
