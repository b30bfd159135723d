"""if, elif, else and endif. `statements` calls this; each file keeps its own open conditions."""

from __future__ import annotations

from pool_daemons import CONDOR_VERSION
from pool_daemons.errors import PoolError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pool_daemons.config.lines import Lines
    from pool_daemons.config.macros import Macros

KEYWORDS = ("if", "elif", "else", "endif")
TRUTH = {"true": True, "yes": True, "t": True, "false": False, "no": False, "f": False}
# For each operator, the answer when our version is older than, the same as, and newer than the one named.
VERSION_TESTS = {"<": "100", "<=": "110", "==": "010", "=": "010", "!=": "101", ">=": "011", ">": "001"}

# The states of one open `if`.
TAKING, SEEKING, DONE, TAKING_ELSE, SKIPPING_ELSE = "taking", "seeking", "done", "taking else", "skipping else"


def is_active(lines: Lines) -> bool:
    return not lines.open_ifs or lines.open_ifs[-1][1] in (TAKING, TAKING_ELSE)


def follow(keyword: str, condition: str, lines: Lines, macros: Macros) -> None:
    if keyword == "if":
        lines.open_ifs.append((lines.number, SEEKING if is_active(lines) else DONE))
    if not lines.open_ifs:
        raise PoolError(f"{keyword} has no matching if", "Add the if, or remove this line.")
    began, state = lines.open_ifs[-1]
    if keyword == "endif":
        lines.open_ifs.pop()
        return
    if state in (TAKING_ELSE, SKIPPING_ELSE):
        raise PoolError(f"{keyword} comes after the else of the if on line {began}", "Put else last, and only once.")
    if keyword == "else":
        state = TAKING_ELSE if state == SEEKING else SKIPPING_ELSE
    elif state != SEEKING:
        state = DONE
    elif not condition:
        raise PoolError(f"{keyword} has no condition", f"Write, for example, {keyword} defined NAME.")
    elif holds(macros.expand(condition).strip(), macros):
        state = TAKING
    lines.open_ifs[-1] = (began, state)


def plain_truth(text: str) -> bool | None:
    """The truth of a word such as `yes`, or of a number; None for anything else."""
    if text.lower() in TRUTH:
        return TRUTH[text.lower()]
    try:
        return None if text.strip("+-.0123456789eE") else float(text) != 0
    except ValueError:
        return None


def holds(condition: str, macros: Macros) -> bool:
    text = condition.removeprefix("!").strip()
    word, *rest = text.lower().split() or ["false"]
    if word == "defined":
        truth = is_defined(rest, macros)
    elif word == "version":
        truth = compare_version("".join(rest))
    else:
        truth = None if rest else plain_truth(word)
    if truth is None:
        raise PoolError(
            f"cannot decide the condition {condition!r}",
            "Use true, false, a number, defined NAME or version >= X.Y. "
            "For a comparison, put it in a macro and write if $INT(NAME).",
        )
    return truth != condition.startswith("!")


def is_defined(words: list[str], macros: Macros) -> bool | None:
    if len(words) > 1:
        return macros.has_template("".join(words[1:])) if words[0] == "use" else None
    return bool(words) and (plain_truth(words[0]) is not None or bool(macros.raw(words[0])))


def compare_version(test: str) -> bool | None:
    numbers = test.lstrip("<>=!")
    answers, parts = VERSION_TESTS.get(test.removesuffix(numbers)), numbers.split(".")
    if answers is None or len(parts) not in (2, 3) or not all(part.isdecimal() and len(part) < 9 for part in parts):
        return None
    named = [int(part) for part in parts]
    ours = [int(part) for part in CONDOR_VERSION.split()[1].split(".")][: len(named)]
    return answers[1 + (ours > named) - (ours < named)] == "1"
