import pytest

from pool_daemons.classad import Ad, Expr, ParseError, is_name, parse, referenced_names


@pytest.mark.parametrize(
    ("text", "column", "words"),
    [
        ("a == 1 &(b", 9, "The bracket opened at column 9 is never closed. Add the closing )."),
        ("{1, (2}", 5, "never closed"),
        ('a == "x', 6, "quote opened"),
        ("Memory > 2 GB", 12, "no units"),
        ("a = 1", 3, "Compare with =="),
        ("a and b", 3, "&&"),
        ("a @ b", 3, "'@' at column 3"),
        ("$(X) > 1", 1, "macro"),
        ("1 +", 4, "a value should be"),
        ("a ? 1", 6, "conditional"),
        ("010", 1, "starts with a zero"),
        ("9223372036854775808", 1, "64 bits"),
        ('absTime("soon")', 9, "not a time"),
        (" ", 1, "empty"),
    ],
)
def test_errors_name_the_column_and_cause(text, column, words):
    with pytest.raises(ParseError) as caught:
        parse(text)
    assert caught.value.column == column
    assert words in str(caught.value)
    assert caught.value.fix


def test_scalars_are_held_bare():
    assert [type(parse(text)) for text in ("-1", "1.0", "TRUE", '"a"', "undefined")] == [int, float, bool, str, Expr]


def test_old_syntax_has_one_escape():
    assert parse(r'"a\n\"b\"\d\"', old=True) == 'a\\n"b"\\d\\'
    assert parse(r'"a\n\303\251\d"') == "a\néd"


def test_names():
    assert [is_name(text) for text in ("_a1", "1a", "a b", "é", "True", "")] == [
        True,
        False,
        False,
        False,
        False,
        False,
    ]


def test_references():
    expr = parse("A + MY.b + TARGET.C + size({d})")
    assert expr.references == {("", "a"), ("my", "b"), ("target", "c"), ("", "d")}
    assert not expr.volatile
    assert not expr.opaque
    assert all(parse(text).volatile for text in ("time()", "MY.CurrentTime", "random(3)", "formatTime()"))
    assert all(parse(text).opaque for text in ("eval(x)", "TARGET[x]", "countMatches(a, b)"))


def test_conjuncts_and_equalities():
    clauses = parse('(a == 1 && ("X" =?= TARGET.B)) && (c || d) && e != 1 && CurrentTime == 5').conjuncts()
    assert [clause.equality() for clause in clauses] == [("", "a", 1), ("target", "b", "X"), None, None, None]


def test_referenced_names_follow_own_attributes():
    job = Ad({"Req": parse("Cpus > Need && TARGET.Need"), "Need": parse("MY.Gone ?: Need"), "Unused": parse("time()")})
    assert referenced_names(job, ["REQ"]) == ({"req", "cpus", "need", "gone"}, {"cpus", "need"}, False)
    assert referenced_names(job, ["Unused"])[2]
