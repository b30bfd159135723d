"""Shell text in which users' words stay words."""

from __future__ import annotations

from shlex import join, quote

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping


def is_shell_name(name: str) -> bool:
    return name.isascii() and name.isidentifier()


def exports(variables: Mapping[str, str]) -> list[str]:
    """`command` keeps bash from stopping at a name that it holds read-only, such as UID."""
    return [f"command export {name}={quote(value)}" for name, value in variables.items() if is_shell_name(name)]


def with_odd_names(variables: Mapping[str, str]) -> str:
    """What goes before a program to give it the variables that a shell cannot export, such as bash's functions."""
    odd = [f"{name}={value}" for name, value in variables.items() if not is_shell_name(name)]
    return f"/usr/bin/env -- {join(odd)} " if odd else ""
