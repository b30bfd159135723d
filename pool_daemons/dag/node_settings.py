"""Statements about one node, or ALL_NODES. Each gives the name that it is for, and what it does to a node."""

from __future__ import annotations

from pool_daemons.config.lines import BLANKS
from pool_daemons.dag.graph import APPEND, HOLD, POST, PRE, PREPEND, Script, Variables
from pool_daemons.dag.statements import Words, first_word

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from pool_daemons.dag.graph import Node
    from pool_daemons.dag.statements import Statement

    Setting = tuple[str, Callable[[Node], object]]


def setting(words: Words, name: str, **fields: object) -> Setting:
    words.finish()

    def apply(node: Node) -> None:
        for field, value in fields.items():
            setattr(node, field, value)

    return name, apply


def retry(statement: Statement) -> Setting:
    words = Words(statement)
    name, count = words.take("a node"), words.integer("the number of retries", 0)
    code = words.integer("the exit code") if words.option("UNLESS-EXIT") else None
    return setting(words, name, retries=count, unless_exit=code)


def pre_skip(statement: Statement) -> Setting:
    words = Words(statement)
    return setting(words, words.take("a node"), pre_skip=words.integer("the exit code", 1, 255))


def abort(statement: Statement) -> Setting:
    words = Words(statement)
    name, code = words.take("a node"), words.integer("the exit code")
    default = code if 0 <= code <= 255 else 1
    returned = words.integer("the DAG's exit code", 0, 255) if words.option("RETURN") else default
    return setting(words, name, abort=(code, returned))


def priority(statement: Statement) -> Setting:
    words = Words(statement)
    return setting(words, words.take("a node"), priority=words.integer("the priority"))


def done(statement: Statement) -> Setting:
    words = Words(statement)
    return setting(words, words.take("a node"), done=True)


def script(statement: Statement) -> Setting:
    words, made = Words(statement, quoting=False), Script(statement)
    while option := words.option("DEFER", "DEBUG"):
        if option == "DEFER":
            made.defer = words.integer("the exit code"), words.integer("the number of seconds", 0)
        else:
            made.debug = words.take("a file"), words.choice("STDOUT", "STDERR", "ALL")
    kind, name = words.choice(PRE, POST, HOLD), words.take("a node")
    made.program, made.arguments = words.take("a program"), words.rest()
    return name, lambda node: node.scripts.update({kind: made})


def variables(statement: Statement) -> Setting:
    name, text = first_word(statement.text)
    position, rest = first_word(text)
    if position.upper() in (PREPEND, APPEND) and not rest.startswith("="):
        line = Variables(statement, position.upper(), assignments(statement, rest))
    else:
        line = Variables(statement, "", assignments(statement, text))
    return name, lambda node: node.variables.append(line)


def assignments(statement: Statement, text: str) -> dict[str, str]:
    # No DAG file holds a NUL or a line break inside a line, so these can stand for the two escapes.
    *pieces, tail = text.replace("\\\\", "\0").replace('\\"', "\n").split('"')
    if len(pieces) % 2:
        raise statement.error("a value's closing double quote is missing", 'Inside a value, write \\" and \\\\.')
    if tail or not pieces:
        raise statement.malformed(f'{tail.strip()[:200]!r} is not NAME="VALUE", with plain double quotes')
    values = {}
    for before, value in zip(pieces[::2], pieces[1::2], strict=True):
        if "\\" in value:
            escape = value[value.index("\\") :][:2]
            raise statement.error(f"{escape} means nothing in a value", "For a backslash, write two.")
        values[macro_name(statement, before)] = value.replace("\0", "\\").replace("\n", '"')
    return values


def macro_name(statement: Statement, text: str) -> str:
    name, equals, stray = (part.strip(BLANKS) for part in text.partition("="))
    name = "MY." + name[1:] if name.startswith("+") else name
    if not (equals and name.isascii() and name.replace("_", "a").replace(".", "a").isalnum()) or stray:
        raise statement.malformed(f"{text.strip()[:200]!r} is not a name and an equals sign")
    if name.lower() == "queue":
        raise statement.error("a variable cannot be named queue", "Choose another name.")
    return name


SETTINGS = {
    "RETRY": retry,
    "PRE_SKIP": pre_skip,
    "ABORT-DAG-ON": abort,
    "PRIORITY": priority,
    "DONE": done,
    "SCRIPT": script,
    "VARS": variables,
}
