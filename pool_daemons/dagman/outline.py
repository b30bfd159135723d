"""A DAG's graph as two attributes of its job, for those who cannot read its files. No I/O.

A small DAG has a box for each node. In a larger one, nodes share boxes, so the attributes stay small whatever its size.
Each attribute has one word for each box, parents before children, and names are percent-encoded:

    DAG_GraphShape     LABEL;COLUMN;PARENT,PARENT           a parent is the number of an earlier box
    DAG_GraphStates    STATE:COUNT,STATE:COUNT;CLUSTER;WHY  a single node's latest cluster, and the box's first failure
"""

from __future__ import annotations

from pool_daemons.dagman import state as s

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Hashable

    from pool_daemons.dag import Dag, Node
    from pool_daemons.dagman.core import Workflow

SHAPE, STATES = "DAG_GraphShape", "DAG_GraphStates"
MAX_BOXES, MAX_EDGES = 300, 2000
BANDS = 60  # so few boxes have fewer pairs than MAX_EDGES
MAX_LABEL = 60
NO_DIGITS = str.maketrans("", "", "0123456789")


class Outline:
    def __init__(self, dag: Dag) -> None:
        depths = depths_of(dag)
        band = max(depths.values(), default=0) // BANDS + 1
        foldings: list[Callable[[Node], tuple[int, Hashable]]] = [
            lambda node: (depths[node], node),
            lambda node: (depths[node], node.name.translate(NO_DIGITS)),
            lambda node: (depths[node], ""),
            lambda node: (depths[node] // band, ""),
        ]
        for folding in foldings:
            boxes: dict[tuple[int, Hashable], list[Node]] = {}
            for node in depths:
                boxes.setdefault(folding(node), []).append(node)
            self.boxes = list(boxes.values())
            if len(boxes) <= MAX_BOXES and (parents := parents_of(self.boxes, dag)) is not None:
                break
        self.shape = " ".join(
            f"{encoded(label(nodes))};{column};{','.join(map(str, sorted(above)))}"
            for ((column, _), nodes), above in zip(boxes.items(), parents or (), strict=True)
        )

    def states(self, flow: Workflow) -> str:
        return " ".join(box_states([flow.runs[node] for node in nodes]) for nodes in self.boxes)


def depths_of(dag: Dag) -> dict[Node, int]:
    """The length of the longest path to each node, in order of that."""
    waiting = {node: len(node.links_in) for node in dag.nodes.values()}
    unmet = {link: len(link.parents) for link in dag.links}
    depths: dict[Node, int] = {}
    layer, depth = [node for node, count in waiting.items() if not count and node is not dag.final], 0
    while layer:
        depths |= dict.fromkeys(layer, depth)
        links, layer, depth = [link for node in layer for link in node.links_out], [], depth + 1
        for link in links:
            unmet[link] -= 1
            for child in () if unmet[link] else link.children:
                waiting[child] -= 1
                if not waiting[child]:
                    layer.append(child)
    return depths | ({dag.final: depth} if dag.final else {})


def parents_of(boxes: list[list[Node]], dag: Dag) -> list[set[int]] | None:
    """None if there are too many edges to draw."""
    numbers = {node: number for number, nodes in enumerate(boxes) for node in nodes}
    parents: list[set[int]] = [set() for _ in boxes]
    edges = 0
    for link in dag.links:
        sources = {numbers[node] for node in link.parents}
        for target in {numbers[node] for node in link.children}:
            new = sources - parents[target] - {target}
            parents[target] |= new
            if (edges := edges + len(new)) > MAX_EDGES:
                return None
    return parents


def label(nodes: list[Node]) -> str:
    first, last = nodes[0].name, nodes[-1].name
    return first[:MAX_LABEL] if len(nodes) == 1 else f"{first[: MAX_LABEL // 2]} … {last[: MAX_LABEL // 2]}"


def box_states(runs: list[s.Run]) -> str:
    counts = [0] * len(s.STATE_NAMES)
    for run in runs:
        counts[run.state] += 1
    failed = next(run for run in runs if run.state == s.FAILED) if counts[s.FAILED] else None
    why = encoded(f"{failed.node.name[:MAX_LABEL]}: {failed.failure}") if failed else ""
    tally = ",".join(f"{state}:{count}" for state, count in enumerate(counts) if count)
    return f"{tally};{runs[0].cluster if len(runs) == 1 else 0};{why}"


def encoded(text: str) -> str:
    """urllib would do, but importing it would add to every DAG's run time."""
    data = text.encode(errors="surrogateescape")
    return "".join(chr(byte) if bytes([byte]).isalnum() or byte in b"_-.+" else f"%{byte:02X}" for byte in data)
