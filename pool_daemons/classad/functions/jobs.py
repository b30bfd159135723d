"""Functions about jobs: their arguments, their environments and their owners."""

from __future__ import annotations

import pwd
import re

from pool_daemons.classad.operators import mismatch
from pool_daemons.classad.runtime import Items
from pool_daemons.classad.values import ERROR, UNDEFINED

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    from pool_daemons.classad.functions import Function
    from pool_daemons.classad.runtime import Run

QUOTED = r"'((?:[^']|'')*+)'"
WORD = rf"(?:{QUOTED}|[^ \t\r\n'])++"
STEPS_PER_ACCOUNT = 10_000  # the lookup may go to a directory server


def split_words(run: Run, text: str) -> list[str] | None:
    """Split at white space. Single quotes group, and a doubled one inside them is literal."""
    run.spend(len(text))
    if text.count("'") % 2:
        return None
    return [re.sub(QUOTED, lambda quoted: quoted[1].replace("''", "'"), word[0]) for word in re.finditer(WORD, text)]


def join_words(run: Run, words: Iterable[str]) -> str:
    quoted = []
    for word in words:
        run.spend(len(word))
        quoted.append(re.sub(r"[ \t\r\n']+", lambda marks: "'" + marks[0].replace("'", "''") + "'", word) or "''")
    return " ".join(quoted)


def environment(run: Run, entries: list[str]) -> Any:
    variables = {}
    for entry in entries:
        name, equals, _ = entry.partition("=")
        if not name or not equals:
            return ERROR
        variables[name] = entry
    return join_words(run, [variables[name] for name in sorted(variables)])


def env_v1_to_v2(run: Run, text: Any) -> Any:
    if type(text) is not str:
        return mismatch(text)
    run.spend(len(text))
    delimiter = text[0] if text.startswith(tuple("!#$%&*+,-/:;<>?@^`|~")) else ";"
    entries = [entry.lstrip(" \t\r") for entry in text.replace("\n", delimiter).split(delimiter)]
    return environment(run, list(filter(None, entries)))


def merge_environment(run: Run, *texts: Any) -> Any:
    entries = []
    for text in texts:
        if text is not UNDEFINED:
            words = split_words(run, text) if type(text) is str else None
            if words is None:
                return ERROR
            entries += words
    return environment(run, entries)


def args_to_list(run: Run, text: Any, version: Any = 2) -> Any:
    if type(text) is not str or type(version) is not int or version not in (1, 2):
        return ERROR
    run.spend(len(text))
    words = split_words(run, text) if version == 2 else re.findall(r"[^ \t\r\n]+", text)
    return ERROR if words is None else Items(words)


def list_to_args(run: Run, items: Any, version: Any = 2) -> Any:
    if type(items) is not Items or type(version) is not int or version not in (1, 2):
        return ERROR
    words = items.values(run)
    if any(type(word) is not str for word in words):
        return ERROR
    quoted = join_words(run, words)
    if version == 2:
        return quoted
    return ERROR if re.search(r"[ \t\r\n]", "".join(words)) else " ".join(words)


def user_home(run: Run, user: Any, default: Any = None) -> Any:
    fallback = default if type(default) is str and default else None
    if type(user) is not str:
        return fallback or mismatch(user)
    run.spend(STEPS_PER_ACCOUNT)
    try:
        return pwd.getpwnam(user).pw_dir
    except (KeyError, ValueError):
        return fallback or UNDEFINED


def user_map(run: Run, map_name: Any, user: Any, preferred: Any = None, default: Any = UNDEFINED) -> Any:
    """Map files are not supported, so this answers as HTCondor does for a map that is not configured."""
    if ERROR in (map_name, user):
        return ERROR
    return default


FUNCTIONS: dict[str, Function] = {
    "envv1tov2": env_v1_to_v2,
    "mergeenvironment": merge_environment,
    "argstolist": args_to_list,
    "listtoargs": list_to_args,
    "userhome": user_home,
    "usermap": user_map,
}
