"""What DAG files describe. Paths are as typed; a relative one starts at its node's directory, or the DAG's."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from pool_daemons.dag.statements import Statement
    from pool_daemons.errors import SourceError

PRE, POST, HOLD = "PRE", "POST", "HOLD"
PREPEND, APPEND = "PREPEND", "APPEND"


class Script:
    """`defer` is an exit code and the seconds until the next try; `debug` is a file and STDOUT, STDERR or ALL."""

    __slots__ = ("arguments", "debug", "defer", "program", "source")

    def __init__(self, source: Statement) -> None:
        self.source = source
        self.program = ""
        self.arguments: list[str] = []
        self.defer: tuple[int, int] | None = None
        self.debug: tuple[str, str] | None = None


class Variables:
    """One VARS line. `position` is PREPEND, APPEND, or empty for the default."""

    __slots__ = ("position", "source", "values")

    def __init__(self, source: Statement, position: str, values: dict[str, str]) -> None:
        self.source = source
        self.position = position
        self.values = values


class Node:
    """`file` is a submit file, a sub-DAG's file, or the name of the `inline` description."""

    __slots__ = (
        "abort",
        "category",
        "directory",
        "done",
        "file",
        "inline",
        "is_subdag",
        "links_in",
        "links_out",
        "name",
        "noop",
        "pre_skip",
        "priority",
        "retries",
        "scripts",
        "source",
        "unless_exit",
        "variables",
    )

    def __init__(self, name: str, file: str, directory: str, source: Statement) -> None:
        self.name = name
        self.file = file
        self.directory = directory
        self.source = source
        self.inline: Statement | None = None
        self.is_subdag = self.noop = self.done = False
        self.links_in: list[Link] = []
        self.links_out: list[Link] = []
        self.scripts: dict[str, Script] = {}
        self.variables: list[Variables] = []
        self.retries = self.priority = 0
        self.unless_exit: int | None = None
        self.pre_skip: int | None = None
        self.abort: tuple[int, int] | None = None  # the node's result, and the DAG's exit code
        self.category = ""

    def parents(self) -> Iterator[Node]:
        return (parent for link in self.links_in for parent in link.parents)


class Link:
    """One PARENT line. Every child waits for every parent, without an edge being stored for each pair."""

    __slots__ = ("children", "parents", "source")

    def __init__(self, parents: list[Node], children: list[Node], source: Statement) -> None:
        self.parents = parents
        self.children = children
        self.source = source


class Picture:
    """What a DOT line asks for."""

    def __init__(self, file: str) -> None:
        self.file = file
        self.header = ""
        self.update = False
        self.overwrite = True


class Dag:
    def __init__(self, directory: str) -> None:
        self.directory = directory  # absolute
        self.nodes: dict[str, Node] = {}
        self.links: list[Link] = []
        self.mentions = 0  # of nodes, by way of ALL_NODES and the names of splices
        self.final: Node | None = None
        self.category_limits: dict[str, int] = {}
        self.config_file = ""
        self.picture: Picture | None = None
        self.status_file = ""
        self.status_seconds = 0
        self.job_attributes: list[str] = []  # NAME = VALUE, for the DAG's own job
        self.copied_variables: list[str] = []
        self.set_variables: list[str] = []
        self.warnings: list[str] = []
        self.unheeded: list[SourceError] = []  # the warnings about statements that are not implemented

    def locate(self, *parts: str) -> str:
        return os.path.join(self.directory, *parts)
