import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pool_daemons.config import from_text, load
from pool_daemons.config.lines import Lines
from pool_daemons.config.statements import statements
from pool_daemons.errors import SourceError


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("  x =  a # b ", "a # b"),
        ("[heading]\nX : a = b", "a = b"),
        ("X = 1\nX =", None),
        ("X = a \\\n  # gone \\\n  b\\\nc", "a bc"),
        ("# note \\\nX = 1", "1"),
        ("X @=end\n  a\n\n# gone\nendif\n@end", "a\nendif"),
        ("N = X\n$(N:Y) = 2", "2"),
        ("include = 1\nuse = 2\nX = $(include)$(use)", "12"),
        ("X = $(A)\nX = $(x), $(Z:$(X))\nA = late", "late, late"),
        ("X = $(X:first) more", "first more"),
        ("X = /a/b.c\nX = $Fn(X)", "b"),
        ("if false\nX = 1\nelif true\nX = 2\nelif junk\nX = 3\nelse\nX = 4\nendif", "2"),
        ("if false\nif junk\nelse\nX = 1\nendif\nerror : no\nwords\nendif", None),
    ],
)
def test_value(text, value):
    assert from_text(text).get("X") == value


@pytest.mark.parametrize(
    ("condition", "truth"),
    [
        *[(text, True) for text in ("YES", "-1.5", "!$(Z)", "defined A", "defined LOG", "defined use ROLE:Submit")],
        *[(text, True) for text in ("version >= 8.1.6", "version != 8.1", "$INT(A)")],
        *[(text, False) for text in ("0.0", "$(Z)", "defined $(Z)", "defined use ROLE:None", "version > 99.0")],
    ],
)
def test_condition(condition, truth):
    assert from_text(f"A = 4 > 2\nif {condition}\nX = true\nendif").boolean("X", False) is truth


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("A = 1 \\\n  2\njust words", 3, "not a setting"),
        ("A-B = 1", 1, "not a name"),
        ("= 1", 1, "no name"),
        ("\nX @=end\ntext", 2, "never closed"),
        ("\nif true\nX = 1", 2, "never closed"),
        ("endif", 1, "no matching if"),
        ("if true\nelse\nelse\nendif", 3, "after the else"),
        ("if 4 > 2\nendif", 1, "cannot decide"),
        ("A = site\nerror : wrong $(A)", 2, "wrong site"),
        ("\ninclude : /no/such/file", 2, "No such file"),
        ("include soon : x", 1, "does not know"),
        ("\nX\0 = 1", 2, "UTF-16"),
    ],
)
def test_mistakes_give_line_cause_and_file(text, line, cause):
    with pytest.raises(SourceError, match=cause) as caught:
        from_text(text)
    assert (caught.value.path, caught.value.line) == ("<text>", line)


@pytest.mark.parametrize("text", ["X += 1", "warning : careful", "if true\nelse if true\nendif"])
def test_doubtful_lines_are_accepted_with_a_warning(text):
    assert len(from_text(text).warnings) == 1


def test_a_caller_reads_the_rows_of_its_own_statement():
    seen = []
    for statement in statements(Lines("Queue x in (a=b\nif\n)\nqueue = 1", "f"), from_text(""), ("queue",)):
        seen.append((statement.keyword or statement.name, statement.value, statement.line))
        if statement.keyword:
            assert list(iter(statement.lines.physical, ")")) == ["if"]
    assert seen == [("queue", "x in (a=b", 1), ("queue", "1", 4)]


VALUES = st.text("abé $(),=:#", max_size=12).filter(lambda text: "$(" not in text)


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(VALUES, min_size=1, max_size=4), st.sampled_from(["\n", "\r\n", "\r\n \r\n"]), st.booleans())
def test_line_ends_blank_rows_and_a_byte_order_mark_change_nothing(tmp_path_factory, values, line_end, marked):
    path = tmp_path_factory.getbasetemp() / "saved.conf"
    text = "".join(f"K{number} = {value}{line_end}" for number, value in enumerate(values))
    path.write_bytes(text.encode("utf-8-sig" if marked else "utf-8"))
    config = load(environ={"CONDOR_CONFIG": str(path), "HOME": str(path.parent)})
    assert [config.text(f"k{number}") for number in range(len(values))] == [value.strip() for value in values]
