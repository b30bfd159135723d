"""Checks report everything that is wrong at once, so that one edit of the inventory can put it all right."""

from collections.abc import Iterable

from pool_daemons.errors import PoolError

Problem = tuple[str, PoolError]  # the host concerned, or "" for the pool as a whole


class Mistake(PoolError):
    """A mistake in the inventory, with its lint rule and the keys that lead to it, such as a variable's name."""

    def __init__(self, rule: str, keys: str | list[str], cause: str, fix: str) -> None:
        super().__init__(cause, fix)
        self.rule = rule
        self.keys = [keys] if isinstance(keys, str) else keys


def refuse(problems: Iterable[Problem]) -> None:
    """Raise if there is any problem. Hosts that have the same one share a line."""
    hosts_by_message: dict[str, list[str]] = {}
    for host, error in problems:
        hosts_by_message.setdefault(str(error), []).append(host)
    lines = [f"{', '.join(hosts)}: {message}".removeprefix(": ") for message, hosts in hosts_by_message.items()]
    if lines:
        raise PoolError("\n".join(lines))
