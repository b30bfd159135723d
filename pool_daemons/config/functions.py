"""The macro functions: $ENV(), $INT(), $Fnx() and the rest.

An argument that names a macro stands for its value; any other stands for itself.
"""

from __future__ import annotations

import os

from pool_daemons.errors import PoolError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypeGuard

    from pool_daemons.classad import Value
    from pool_daemons.config.macros import Macros

MAX_WIDTH_DIGITS = 4
CHARACTERS_PER_STEP = 16  # what a step of an expression, or a character to parse, counts for in an expansion
MAX_CHARACTERS_PARSED = 100_000  # about where the parser's own limits end its work
# HTCondor ends the arguments of these at the first `)`, and fails. Refusing too keeps files portable.
NO_NESTING = ("INT", "REAL", "CHOICE", "RANDOM_INTEGER")


def call(function: str, written: str, arguments: str, macros: Macros) -> str:
    try:
        if function in NO_NESTING and "(" in written:
            raise PoolError("has parentheses inside its arguments", "Put that part in a macro, and give its bare name.")
        if function[0] == "F":
            return path_parts(function[1:].lower(), named(arguments, macros), macros.directory)
        return FUNCTIONS[function](arguments, macros)
    except PoolError as error:
        if error.cause.startswith("$"):
            raise
        raise PoolError(f"${function}({written}): {error.cause}", error.fix) from None


def evaluated(text: str) -> Value | None:
    """What text means as a ClassAd expression; None if it is not one."""
    digits = text.strip().removeprefix("-")
    if digits.isascii() and digits.isdigit() and len(digits) < 19:
        return int(text.strip())
    from pool_daemons import classad

    try:
        return classad.evaluate(classad.parse(text, old=True))
    except classad.ParseError:
        return None


def calculated(text: str, macros: Macros) -> Value | None:
    """`evaluated`, at the expansion's cost."""
    if len(text) < 19 and text.isascii() and text.isdigit():
        return int(text)
    from pool_daemons.classad import EFFORT

    before = EFFORT.steps
    value = evaluated(text)
    macros.spend(CHARACTERS_PER_STEP * (EFFORT.steps - before + min(len(text), MAX_CHARACTERS_PARSED)))
    return value


def value_of(name: str, macros: Macros) -> str | None:
    value = macros.value(name.lower())
    macros.spend(len(value or ""))
    return value


def is_number(value: object) -> TypeGuard[float]:
    return isinstance(value, int | float) and value - value == 0  # not NaN or an infinity


def named(argument: str, macros: Macros) -> str:
    value = value_of(argument, macros)
    return argument if value is None else value


def number(argument: str, macros: Macros) -> int | float:
    text = named(argument.strip(), macros)
    value = calculated(text, macros)
    if not is_number(value):
        raise PoolError(f"{text!r} is not a number", "Give a number, arithmetic on numbers, or a macro that holds one.")
    return value


def printf(pattern: str, conversions: str, value: int | float | str) -> str:
    """Fill in a C format that holds one conversion."""
    before, percent, rest = pattern.replace("%%", "\0").partition("%")
    tail = rest.lstrip("-+ #0123456789.")
    options, letter, after = rest[: len(rest) - len(tail)], tail.lstrip("lh")[:1], tail.lstrip("lh")[1:]
    sizes = options.lstrip("-+ #0").split(".")
    fits = len(sizes) <= 2 and all(len(size) <= MAX_WIDTH_DIGITS and not size.strip("0123456789") for size in sizes)
    if not (percent and letter and letter in conversions and fits) or "%" in after:
        raise PoolError(
            f"{pattern!r} is not a format for this value", f"Use one conversion, such as %{conversions[0]}."
        )
    if isinstance(value, int) and letter in "uoxXc":
        value %= 1 << (8 if letter == "c" else 64 if tail[0] == "l" or value >= 0 else 32)
        if letter == "c" and not value:
            raise PoolError("%c would give a NUL byte, which no value can hold", "Use %d.")
    return before.replace("\0", "%") + f"%{options}{letter}" % value + after.replace("\0", "%")


def environment(arguments: str, macros: Macros) -> str:
    name, colon, default = arguments.partition(":")
    value = macros.environment(name)
    if value is None:
        return default if colon else "UNDEFINED"
    return value


def integer(arguments: str, macros: Macros) -> str:
    name, comma, pattern = arguments.partition(",")
    value = int(number(name, macros))
    return printf(pattern, "diuoxXc", value) if comma else str(value)


def real(arguments: str, macros: Macros) -> str:
    name, comma, pattern = arguments.partition(",")
    text = printf(pattern if comma else "%.16G", "fFeEgG", float(number(name, macros)))
    return text + ".0" if comma and "." not in text else text


def string(arguments: str, macros: Macros) -> str:
    name, comma, pattern = arguments.partition(",")
    text = named(name, macros)
    value = calculated(text, macros)
    text = value if isinstance(value, str) else text
    return printf(pattern, "s", text) if comma else text


def evaluate(arguments: str, macros: Macros) -> str:
    from pool_daemons.classad import unparse

    value = calculated(named(arguments, macros), macros)
    if value is None:
        return ""
    if isinstance(value, float) and value and is_number(value):
        return f"{value:.15E}"
    return value if isinstance(value, str) else unparse(value, old=True)


def comma_list(text: str) -> list[str]:
    return [item.strip() for item in text.split(",") if item.strip()]


def choice(arguments: str, macros: Macros) -> str:
    position, _, rest = arguments.partition(",")
    index, items = int(number(position, macros)), comma_list(rest)
    if len(items) == 1:
        listed = value_of(items[0], macros)
        if listed is None:
            raise PoolError(f"no macro is named {items[0]}", "Name a macro that holds a list, or write out the list.")
        items = comma_list(listed)
    if not 0 <= index < len(items):
        raise PoolError(f"there is no item {index} in a list of {len(items)}", "Items count from 0.")
    return items[index]


def random_choice(arguments: str, macros: Macros) -> str:
    import random

    items = comma_list(arguments)
    if len(items) == 1:
        items = comma_list(named(items[0], macros))
    if not items:
        raise PoolError("there is nothing to choose from", "List the choices, with commas between them.")
    return random.choice(items)


def random_integer(arguments: str, macros: Macros) -> str:
    import random

    try:
        low, high, step, *_ = *map(int, comma_list(arguments)), 1
        return str(random.randrange(low, high + 1, max(step, 0)))
    except ValueError:
        raise PoolError("this is not a range", "Write MIN, MAX or MIN, MAX, STEP as whole numbers.") from None


def substring(arguments: str, macros: Macros) -> str:
    name, *bounds = arguments.split(",")
    if len(bounds) not in (1, 2):
        raise PoolError("it takes two or three arguments", "Write NAME, START or NAME, START, LENGTH.")
    text = (value_of(name.strip(), macros) or "")[int(number(bounds[0], macros)) :]
    return text[: int(number(bounds[1], macros))] if bounds[1:] else text


def basename(arguments: str, macros: Macros) -> str:
    name, _, suffix = arguments.partition(",")
    return path_parts("nx", named(name, macros), "").removesuffix(suffix.strip())


def dirname(arguments: str, macros: Macros) -> str:
    return path_parts("p", named(arguments, macros), "")


def path_parts(options: str, path: str, directory: str) -> str:
    if len(path) > 1 and path[0] == path[-1] and path[0] in "\"'":
        path = path[1:-1]
    if "f" in options and directory:
        path = os.path.join(directory, path.removeprefix("./"))
    if "u" in options:
        path = path.replace("\\", "/")
    if any(option in options for option in "pdnx"):
        path = selected_parts(options, path)
    if "w" in options:
        path = path.replace("/", "\\")
    quote = "" if "q" not in options else "'" if "a" in options else '"'
    return quote + path + quote


def selected_parts(options: str, path: str) -> str:
    folder = path[: path.rfind("/") + 1]
    stem, extension = os.path.splitext(path[len(folder) :])
    if "d" in options:
        folder = "/".join(folder.split("/")[-options.count("d") - 1 :])
    elif "p" not in options:
        folder = ""
    if "x" not in options:
        return folder + stem if "n" in options else folder.removesuffix("/" if "b" in options else "")
    if any(option in options for option in "pdn"):
        return folder + stem + extension
    return extension[1:] if "b" in options else extension


FUNCTIONS = {
    "ENV": environment,
    "INT": integer,
    "REAL": real,
    "STRING": string,
    "EVAL": evaluate,
    "CHOICE": choice,
    "RANDOM_CHOICE": random_choice,
    "RANDOM_INTEGER": random_integer,
    "SUBSTR": substring,
    "BASENAME": basename,
    "DIRNAME": dirname,
}
