"""`use CATEGORY : Name(arguments), ...`: ready-made settings, with a module for each category.

In a template's text, $(1) is the first argument, $(2+) the second and all after it, and $(0) all of them.
$(1?) is 1 if there is a first argument, $(0#) counts them, and $(1:text) gives a default.
"""

from __future__ import annotations

from pool_daemons.config.macros import NAME_CHARACTERS, matching_parentheses
from pool_daemons.errors import PoolError, did_you_mean

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

CATEGORIES = ("ROLE", "FEATURE", "POLICY", "SECURITY")


def in_category(category: str) -> dict[str, str]:
    if category.upper() not in CATEGORIES:
        raise PoolError(f"there are no templates of the kind {category!r}", f"The kinds are {', '.join(CATEGORIES)}.")
    texts: dict[str, str] = __import__(f"{__name__}.{category.lower()}", fromlist=["TEMPLATES"]).TEMPLATES
    return texts


def find(category: str, name: str) -> tuple[str, str]:
    """A template's full name and its text."""
    texts = in_category(category)
    for spelling, text in texts.items():
        if spelling.lower() == name.lower():
            return f"{category.upper()}:{spelling}", text
    raise PoolError(
        f"there is no template {category.upper()}:{name}",
        did_you_mean(name, list(texts)) or f"`condor_config_val use {category.upper()}` lists them.",
    )


def exists(name: str) -> bool:
    category, _, wanted = name.partition(":")
    try:
        return bool(find(category, wanted) if wanted else in_category(category))
    except PoolError:
        return False


def chosen(request: str) -> Iterator[tuple[str, str]]:
    """The name and filled-in text of each template in what follows `use`."""
    category, colon, listed = request.partition(":")
    if not colon:
        raise PoolError("use needs a colon", "Write, for example, use ROLE : Execute.")
    for name, arguments in calls(listed):
        full_name, text = find(category.strip(), name)
        yield full_name, bind(text, arguments)


def calls(listed: str) -> Iterator[tuple[str, str]]:
    """Each name and its arguments in `A, B(1, 2)`."""
    rest = listed
    while rest := rest.lstrip(", \t"):
        after = rest.lstrip(NAME_CHARACTERS)
        name, rest, arguments = rest.removesuffix(after), after.lstrip(), ""
        closer = matching_parentheses(rest).get(0) if rest.startswith("(") else 0
        if not name or closer is None:
            raise PoolError(f"cannot read the templates in {listed.strip()!r}", "Write Name or Name(arguments).")
        if closer:
            arguments, rest = rest[1:closer], rest[closer + 1 :]
        yield name, arguments


def split_arguments(text: str) -> list[str]:
    """Split at the commas that are outside brackets and quotes, keeping blanks."""
    arguments, start, depth, quoted = [], 0, 0, False
    for position, character in enumerate(text):
        quoted ^= character == '"'
        if not quoted:
            depth += (character in "([{") - (character in ")]}")
            if character == "," and depth <= 0:
                arguments.append(text[start:position])
                start = position + 1
    return [*arguments, text[start:]] if text.strip() else []


def bind(text: str, arguments: str) -> str:
    """Put arguments into a template's text. They are not searched for further $(1)s."""
    given, closers = split_arguments(arguments), matching_parentheses(text)
    pieces, done, position = [], 0, 0
    while (start := text.find("$(", position)) >= 0:
        position = start + 2
        if text[position : position + 1].isdecimal() and start + 1 in closers:
            selector, _, default = text[position : closers[start + 1]].partition(":")
            if selector.rstrip("?+#").isdecimal():
                pieces += [text[done:start], selected(selector, given) or bind(default, arguments)]
                done = position = closers[start + 1] + 1
    return "".join([*pieces, text[done:]])


def selected(selector: str, given: list[str]) -> str:
    number = int(selector.rstrip("?+#"))
    tail = given[max(number - 1, 0) :]
    if selector.endswith("#"):
        return str(len(tail))
    text = ",".join(tail if selector.endswith("+") or number == 0 else tail[:1]).strip()
    return str(int(bool(text))) if selector.endswith("?") else text


def needs(count: int, usage: str) -> str:
    """The opening of a template that cannot do without `count` arguments."""
    return f"if ! $({count}?)\nerror : this template needs more arguments: {usage}\nendif\n"


def missing(what: str) -> str:
    """The text of a template of HTCondor's for something that we do not have."""
    return f"warning : this template does nothing, since there is no support for {what}"


def setting_each(values: dict[str, str]) -> str:
    return "".join(f"{name} = {value}\n" for name, value in values.items())
