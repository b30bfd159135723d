"""Mistakes that only the whole graph, or the files that it names, can show."""

from __future__ import annotations

import os

from pool_daemons.dag.graph import PRE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from pool_daemons.dag.graph import Dag, Link, Node
    from pool_daemons.dag.statements import Statement
    from pool_daemons.errors import SourceError

MAX_SHOWN = 10


def check_cycles(dag: Dag) -> None:
    unmet = {link: len(link.parents) for link in dag.links}
    blocked = {node: len(node.links_in) for node in dag.nodes.values() if node.links_in}
    free = [node for node in dag.nodes.values() if not node.links_in]
    for node in free:
        for link in node.links_out:
            unmet[link] -= 1
            for child in () if unmet[link] else link.children:
                blocked[child] -= 1
                if not blocked[child]:
                    del blocked[child]
                    free.append(child)
    if not blocked:
        return
    # Every blocked node has a blocked parent, so a walk upwards must come round.
    walked: dict[Node, Link] = {}
    node = next(iter(blocked))
    while node not in walked:
        link = walked[node] = next(link for link in node.links_in if unmet[link])
        node = next(parent for parent in link.parents if parent in blocked)
    circle = list(walked)[list(walked).index(node) :]
    names = [member.name for member in (node, *reversed(circle))]
    if len(names) > MAX_SHOWN:
        names[MAX_SHOWN - 2 : -2] = ["..."]
    source = max((walked[member].source for member in circle), key=lambda statement: statement.line)
    raise source.error(f"these nodes form a cycle: {' -> '.join(names)}", "Remove one of those dependencies.")


def check_files(dag: Dag) -> list[str]:
    """Raise for a missing file that nothing earlier in the DAG could make, and return warnings for the others."""
    warnings: list[str] = []
    for error, is_fatal in unusable_files(dag):
        if is_fatal:
            raise error
        if len(warnings) < MAX_SHOWN:
            warnings.append(str(error))
    return warnings


def unusable_files(dag: Dag) -> Iterator[tuple[SourceError, bool]]:
    """A mistake for each, and whether it is certain: no earlier step could make the file."""
    usable: dict[tuple[str, int], bool] = {}
    for node in dag.nodes.values():
        for what, file, mode, source, needed_first in () if node.done else needs(node):
            path = os.path.join(node.directory, file)
            is_new = (path, mode) not in usable
            if is_new:
                usable[path, mode] = os.path.isfile(dag.locate(path)) and os.access(dag.locate(path), mode)
            if usable[path, mode]:
                continue
            cause, fix = why_unusable(dag.locate(path), mode)
            cause = f"the {what} {path} of node {node.name} {cause}"
            if needed_first and not node.links_in and node is not dag.final:
                yield source.error(cause, fix), True
            elif is_new:
                yield source.error(cause, "The node will fail unless an earlier step sees to that."), False


def needs(node: Node) -> Iterator[tuple[str, str, int, Statement, bool]]:
    if not node.noop and not node.inline:
        yield "DAG file" if node.is_subdag else "submit file", node.file, os.R_OK, node.source, PRE not in node.scripts
    for kind, script in node.scripts.items():
        yield f"{kind} script", script.program, os.X_OK, script.source, kind == PRE


def why_unusable(path: str, mode: int) -> tuple[str, str]:
    if not os.path.exists(path):
        fix = "A relative path starts at the node's DIR, or else where condor_submit_dag runs (see -usedagdir)"
        return "does not exist", fix + ("; PATH is not searched." if mode == os.X_OK else ".")
    if not os.path.isfile(path):
        return "is not a file", "Name a file."
    if mode == os.X_OK:
        return "is not executable", "Run chmod +x on it."
    return "cannot be read by you", "Change its permissions."
