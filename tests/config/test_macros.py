import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pool_daemons.config import from_text
from pool_daemons.config.macros import template
from pool_daemons.errors import PoolError

MACROS = """
I = 2
N = I
A2 = two
SUM = $(I) * 4
PATH = /s/a/b/run.tar.gz
QUOTED = "q.z"
LIST = p, q r,s
HOLLOW = $(NOWHERE)
"""


def expand(text):
    return from_text(MACROS, environ={"SET": "$(I)", "EMPTY": ""}).expand(text)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("$(i)$(NOWHERE)", "2"),
        ("$($(N)) $(A$(I)) $(A$(Z:2):no)", "2 two two"),
        ("$(Z:a, b:c) $(Z:$(Y:$(I))) $(Z:(4*2))", "a, b:c 2 (4*2)"),
        ("[$(HOLLOW:unused)]", "[]"),
        ("$(DOLLAR)(I) $$(I) $$([$(I)]) $$$(I)", "$(I) $$(I) $$([2]) $$2"),
        ("$ENV(SET)|$ENV(EMPTY:d)|$ENV(Z:d)|$ENV(Z)", "$(I)||d|UNDEFINED"),
        ("$INT(SUM) $INT(2.7) $INT(I,%03d%%) $INT(255,0x%lx) $INT(-1,%x)", "8 2 002% 0xff ffffffff"),
        ("$REAL(I) $REAL(1/4.0) $REAL(I,%.2f) $REAL(I,%g)", "2 0.25 2.00 2.0"),
        ("$STRING(QUOTED) $STRING(SUM) $STRING(QUOTED,[%5s])", "q.z 2 * 4 [  q.z]"),
        ("$EVAL(SUM) $EVAL(1<2) $EVAL(1.5*2)", "8 true 3.000000000000000E+00"),
        ("$CHOICE(1, a, b) $CHOICE(I,LIST)", "b s"),
        ("$RANDOM_CHOICE(only) $RANDOM_CHOICE(N) $RANDOM_INTEGER(5,6,10)", "only I 5"),
        ("$SUBSTR(PATH,-3) $SUBSTR(PATH,1,3) $SUBSTR(PATH,7,-3)", ".gz s/a run.tar"),
        ("$Fp(PATH) $Fdd(PATH) $Fdb(PATH) $Fn(PATH) $Fxb(PATH)", "/s/a/b/ a/b/ b run.tar gz"),
        ("$Fqa(QUOTED) $Fn(a/b.c) $Fw(a/b)", "'q.z' b a\\b"),
        ("$BASENAME(PATH,.tar.gz) $DIRNAME(PATH)", "run /s/a/b/"),
    ],
)
def test_expansion(text, value):
    assert expand(text) == value


@pytest.mark.parametrize("text", ["$I ${I} $", "$(I", "$( I )", "$(Z:4*2)", "$int(I)", "$Fz(I)", "$(A-B)"])
def test_what_is_not_a_macro_stays(text):
    assert expand(text) == text


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("$INT(Z)", "'Z' is not a number"),
        ("$INT($(I) + 1)", "parentheses"),
        ("$INT(I,%s)", "not a format"),
        ("$INT(I,%d%d)", "not a format"),
        ("$INT(I,%999999999d)", "not a format"),
        ("$CHOICE(3,LIST)", "no item 3"),
        ("$CHOICE(0,Z)", "no macro is named Z"),
        ("$RANDOM_INTEGER(5,1)", "not a range"),
        ("$SUBSTR(PATH)", "two or three"),
        ("$(Z:" * 100 + ")" * 100, "nested"),
    ],
)
def test_bad_calls_name_their_cause(text, cause):
    with pytest.raises(PoolError, match=cause):
        expand(text)


def test_a_circle_is_spelt_out_where_it_was_set():
    with pytest.raises(PoolError, match=r"line 2.*B -> A -> B"):
        from_text("A = $(B)\nB = $(A)").get("B")


@pytest.mark.parametrize("seed", ["", "x" * 10_000], ids=["steps", "size"])
def test_runaway_expansion_is_refused(seed):
    config = from_text(f"A0 = {seed}\n" + "".join(f"A{n + 1} = $(A{n})$(A{n})\n" for n in range(40)))
    with pytest.raises(PoolError, match="MiB"):
        config.get("A40")
    assert config.text("A2") == seed * 4


def test_runaway_self_reference_is_refused():
    with pytest.raises(PoolError, match="MiB"):
        from_text("X = " + "x" * 10_000 + "\nX = $(X)$(X)" * 40)


def test_a_template_says_what_it_reads():
    plain = template("$(A:$(b)) $Fn(C) $$(D)")
    assert (plain.names, plain.unstable) == ({"a", "b", "c"}, False)
    assert all(template(text).unstable for text in ("$RANDOM_INTEGER(1,2)", "$INT(A)", "$($(A))"))


PIECES = ["$", "$(", "(", ")", ":", ",", "I", "X", "PATH", "-1", "%d", "%", " ", "$INT(", "$Fn(", "$ENV(", "$SUBSTR("]


@settings(derandomize=True, deadline=None, max_examples=400)
@given(st.lists(st.sampled_from([*PIECES, "$CHOICE(", "$REAL(", "$RANDOM_INTEGER(", "$EVAL("])).map("".join))
def test_any_text_expands_or_is_explained(text):
    try:
        value = from_text(f"{MACROS}X = {text}").text("X")
    except PoolError as error:
        assert "line 10" in str(error)
    else:
        assert "$" in text or value == text.strip()
