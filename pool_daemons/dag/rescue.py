"""Rescue files: the nodes that an earlier run finished, read on top of the DAG's own files."""

from __future__ import annotations

import os

from pool_daemons.config.lines import Lines, read_text
from pool_daemons.dag.node_settings import SETTINGS
from pool_daemons.dag.statements import Statement
from pool_daemons.errors import PoolError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pool_daemons.dag.graph import Dag


def rescue_path(stem: str, number: int) -> str:
    return f"{stem}.rescue{number:03}"


def rescue_numbers(stem: str) -> list[int]:
    """Those that exist, in order."""
    folder, start = os.path.split(stem + ".rescue")
    endings = (name[len(start) :] for name in os.listdir(folder) if name.startswith(start))
    return sorted(int(ending) for ending in endings if len(ending) == 3 and ending.isdecimal())


def set_aside(stem: str, after: int) -> None:
    for number in rescue_numbers(stem):
        if number > after:
            os.replace(rescue_path(stem, number), rescue_path(stem, number) + ".old")


def apply_rescue(dag: Dag, path: str) -> None:
    try:
        lines = Lines(read_text(path), path)
    except OSError as error:
        raise PoolError(f"cannot read the rescue file {path}: {error.strerror}", "Check its number.") from None
    # Not logical lines: a node's name may end in a backslash.
    while (text := lines.physical()) is not None:
        if not text or text.startswith("#"):
            continue
        statement = Statement(path, lines.number, text)
        if statement.keyword not in ("DONE", "RETRY"):
            raise statement.error("a rescue file holds only DONE and RETRY lines", "Put this one in the DAG file.")
        name, change = SETTINGS[statement.keyword](statement)
        node = dag.nodes.get(name)
        if node is None:
            dag.warnings.append(str(statement.error(f"the DAG no longer has a node named {name}")))
        elif node is not dag.final:
            change(node)
