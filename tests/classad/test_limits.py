import pytest

from pool_daemons.classad import ERROR, Ad, ParseError, evaluate, parse


def ladder(bottom, rung, height=40):
    """An ad in which each attribute is `rung` with X standing for the one below; `Top` is the last."""
    rungs = {f"a{level}": parse(rung.replace("X", f"a{level - 1}")) for level in range(1, height + 1)}
    return Ad({"a0": parse(bottom), **rungs, "Top": parse(f"a{height}")})


@pytest.mark.parametrize(
    ("bottom", "rung", "text"),
    [
        ("1", "X + X", "Top"),
        ('"ab"', "strcat(X, X)", "Top"),
        ('"ab"', "join(X, 1, 2, 3)", "Top"),
        ('"ab"', 'replaceAll(".", X, X)', "Top"),
        ("1", "{X, X}", "Top"),
        ("1", "{X, X}", "Top.name"),
        ("1", "evalInEachContext(X ?: 0, {[], []})", "string(Top)"),
        ('"a0"', "X", 'eval(strcat("eval(", "Top) + Loop"))'),
        ("Top", "X", "isError(Top)"),
        ('"eval(a0)"', "X", "eval(a0)"),
    ],
)
def test_runaway_work_gives_error(bottom, rung, text):
    ad = ladder(bottom, rung)
    ad["Loop"] = parse("Loop + Loop")
    assert evaluate(parse(text), ad) is ERROR


@pytest.mark.parametrize(
    "pattern", ["^(a|aa)+$", "((a{1000}){1000}){1000}", "(" * 40 + "a" + ")+" * 40, "(" * 5000, "(?x)a{1#\n00000000}"]
)
def test_runaway_patterns_give_error(pattern):
    assert evaluate(parse("regexp(p, s)"), Ad({"p": pattern, "s": "a" * 60 + "b"})) is ERROR


def test_regex_time_is_shared_by_the_whole_evaluation():
    text = " || ".join(['regexp("^(a|aa)+$", s)'] * 900)
    assert evaluate(parse(text), Ad({"s": "a" * 22 + "b"})) is ERROR


@pytest.mark.parametrize(
    "text",
    ["(" * 5000 + "1" + ")" * 5000, "!" * 5000 + "a", "a" + ".b" * 5000, "1+" * 60_000 + "1", " " * 2_000_000 + "1"],
    ids=["brackets", "prefixes", "suffixes", "tokens", "characters"],
)
def test_oversized_text_is_refused(text):
    with pytest.raises(ParseError, match=r"nested more than|passes the limit"):
        parse(text)


@pytest.mark.parametrize(
    "text",
    [
        " || ".join(f'(Name == "n{number}")' for number in range(2000)),
        " + ".join(["1"] * 2000) + " == 2000",
        "".join(f'Name == "n{number}" ? {number} == 1999 : ' for number in range(2000)) + "false",
        "member(Name, {" + ",".join(f'"n{number}"' for number in range(20_000)) + "})",
        'regexp("^(' + "|".join(f"n{number}" for number in range(2000)) + ')$", Name)',
        "ifThenElse(false, 0, " * 100 + "true" + ")" * 100,
        "(" * 149 + "true" + ")" * 149,
    ],
    ids=["or", "sum", "conditional", "list", "pattern", "calls", "brackets"],
)
def test_honest_long_expressions_work(text):
    expr = parse(text)
    assert evaluate(expr, Ad({"Name": "n1999"})) is True
    assert parse(expr.text) == expr


def test_a_long_line_of_references_works():
    assert ladder("0", "X + 1", height=150).evaluate("Top") == 150


def test_deep_trees_through_deep_references_give_error():
    assert ladder("0", "-" * 140 + "X", height=150).evaluate("Top") is ERROR


def test_text_that_could_not_be_read_back_from_storage_is_refused():
    with pytest.raises(ParseError, match="passes the limit"):
        parse('size("' + "\\" * 600_000 + 'x")', old=True)
