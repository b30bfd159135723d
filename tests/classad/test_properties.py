import json

from hypothesis import given, settings
from hypothesis import strategies as st

from pool_daemons.classad import Ad, Expr, ParseError, evaluate, json_form, long_form, parse, unparse
from pool_daemons.classad.functions import FAMILIES, FAMILY_OF
from pool_daemons.classad.parser import PRECEDENCE
from pool_daemons.classad.values import MAX_INT, MIN_INT, from_bytes

seeded = settings(derandomize=True, deadline=None, max_examples=150)
strings = (st.text() | st.binary().map(from_bytes)).map(lambda text: text.replace("\0", ""))
scalars = st.booleans() | st.integers(MIN_INT, MAX_INT) | st.floats() | strings
atoms = scalars.map(unparse) | st.sampled_from(["a", "MY.b", "TARGET.a", "'x y'", "undefined", "relTime(5)"])
expressions = st.recursive(
    atoms,
    lambda inner: (
        st.builds("{} {} ({})".format, inner, st.sampled_from(sorted(PRECEDENCE)), inner)
        | st.builds(str.format, st.sampled_from(["-{}", "!{}", "({}).a", "{{{}}}[0]", "[a = {}]"]), inner)
        | st.builds("{} ? {} : {}".format, inner, inner, inner)
    ),
    max_leaves=6,
)
AWKWARD_TEXT = """undefined error true 0 -7 9223372036854775807 -9223372036854775808 -0.0 1e308 real("NaN") real("-INF")
"" "a,b" "(" "<" "%" "\\377" "1e999" {} {1,"a"} [n=1] absTime(1e18) relTime(-1e18) MY"""
AWKWARD = AWKWARD_TEXT.split()


@seeded
@given(expressions)
def test_text_parses_back_to_the_same_tree(text):
    first = parse(text)
    second = parse(unparse(first))
    assert repr(second.tree) == repr(first.tree) if isinstance(first, Expr) else repr(second) == repr(first)


@seeded
@given(st.text("a1.e0 ()[]{},;=?:-!\"'\\/*\n"), st.booleans())
def test_any_text_is_parsed_or_refused(text, old):
    try:
        parse(text, old=old)
    except ParseError as error:
        assert 1 <= error.column <= len(text) + 1
        assert error.fix


@seeded
@given(scalars, st.sampled_from(["==", "!=", "<", ">=", "=?=", "=!="]), st.data())
def test_specialised_comparisons_agree_with_the_general_one(value, operator, data):
    other = data.draw(scalars | st.just(value) | st.just(value.swapcase() if isinstance(value, str) else 0))
    ad = Ad({"x": value, "y": other})
    expected = evaluate(parse(f"x {operator} y"), ad)
    assert evaluate(parse(f"x {operator} {unparse(other)}"), ad) is expected
    assert evaluate(parse(f"{unparse(value)} {operator} TARGET.y"), None, ad) is expected


@seeded
@given(strings, strings)
def test_no_name_or_string_forges_a_line(name, text):
    assert len(long_form([(name, text)]).splitlines()) == 1
    assert json.loads(json_form([(name, text)]).encode()) == {name: text}


def test_every_function_gives_a_value_for_awkward_arguments():
    for name in FAMILY_OF:
        for start, first in enumerate(AWKWARD):
            for count in range(4):
                arguments = [first, *(AWKWARD[(start * step + count) % len(AWKWARD)] for step in (5, 7))][:count]
                value = evaluate(parse(f"{name}({', '.join(f'({argument})' for argument in arguments)})"))
                assert parse(unparse(value)) is not None


def test_the_index_of_functions_matches_each_family():
    for family, names in FAMILIES.items():
        module = __import__(f"pool_daemons.classad.functions.{family}", fromlist=["FUNCTIONS"])
        assert set(module.FUNCTIONS) == set(names.lower().split())
