"""A DAG's boxes, read from the attributes that dagman/outline.py describes, and laid out from left to right."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from statistics import fmean
from urllib.parse import unquote

from pool_daemons.dagman.outline import MAX_BOXES, MAX_EDGES
from pool_daemons.errors import PoolError

# Indexed by a node's status.
NODE_STATES = ("waiting", "ready", "pre-script", "queued", "post-script", "done", "failed", "futile")
MOST_NOTABLE_FIRST = ("failed", "held", "running", "pre-script", "post-script", "queued", "idle", "ready", "waiting")
SHAPE_WORD = re.compile(r"([^;]{1,800});([0-9]{1,3});((?:[0-9]{1,3},?\b)*)")
STATES_WORD = re.compile(r"((?:[0-7]:[1-9][0-9]{0,8},?\b){1,8});([0-9]{1,18});([^;]{0,2000})")
HEIGHT, COLUMN_GAP, ROW_GAP, MARGIN = 48, 44, 16, 12
LETTER_WIDTH, PADDING, FEWEST_LETTERS, MOST_LETTERS = 7.6, 10, 9, 26
CENTRED_ROWS = 9  # a short column beside a very tall one stays near the top, where it is seen


@dataclass(eq=False)
class Box:
    label: str
    column: int
    parents: list["Box"]
    counts: dict[str, int]  # of its nodes, by state
    cluster: int
    failure: str
    row: int = 0
    x: int = 0
    width: int = 0

    @property
    def size(self) -> int:
        return sum(self.counts.values())

    @property
    def state(self) -> str:
        return next(state for state in (*MOST_NOTABLE_FIRST, "futile", "done") if state in self.counts)

    @property
    def note(self) -> str:
        return f"{self.counts.get('done', 0):,} / {self.size:,} done" if self.size > 1 else self.state

    @property
    def y(self) -> int:
        return MARGIN + self.row * (HEIGHT + ROW_GAP)


@dataclass
class Graph:
    boxes: list[Box] = field(default_factory=list)

    @property
    def size(self) -> tuple[int, int]:
        return max(box.x + box.width for box in self.boxes) + MARGIN, max(box.y for box in self.boxes) + HEIGHT + MARGIN

    @property
    def counts(self) -> Counter[str]:
        return sum((Counter(box.counts) for box in self.boxes), Counter())

    def edges(self) -> list[str]:
        return [edge(parent, box) for box in self.boxes for parent in box.parents]


def read_graph(shape: str, states: str) -> Graph:
    """The job's owner can put anything in these."""
    graph, edges = Graph(), 0
    damaged = PoolError("the attributes that describe it are damaged", "Were they changed with condor_qedit?")
    shapes, tallies = shape.split(maxsplit=MAX_BOXES), states.split(maxsplit=MAX_BOXES)
    if not 0 < len(shapes) == len(tallies) <= MAX_BOXES:
        raise damaged
    for place, tally in zip(map(SHAPE_WORD.fullmatch, shapes), map(STATES_WORD.fullmatch, tallies), strict=True):
        if not place or not tally:
            raise damaged
        above = [int(word) for word in place[3].split(",") if word]
        if (edges := edges + len(above)) > MAX_EDGES or any(number >= len(graph.boxes) for number in above):
            raise damaged
        counts = {NODE_STATES[int(pair[0])]: int(pair[2:]) for pair in tally[1].split(",") if pair}
        parents = [graph.boxes[number] for number in above]
        graph.boxes.append(Box(unquote(place[1]), int(place[2]), parents, counts, int(tally[2]), unquote(tally[3])))
    arrange(graph.boxes)
    return graph


def arrange(boxes: list[Box]) -> None:
    """Each column is ordered by where its boxes' parents are, which keeps most edges from crossing."""
    columns: defaultdict[int, list[Box]] = defaultdict(list)
    for box in boxes:
        columns[box.column].append(box)
    tallest = min(max(map(len, columns.values())), CENTRED_ROWS)
    x = MARGIN
    for _, column in sorted(columns.items()):
        letters = max(FEWEST_LETTERS, *(len(text) for box in column for text in (box.label, box.note)))
        width = round(min(letters, MOST_LETTERS) * LETTER_WIDTH) + 2 * PADDING
        column.sort(key=lambda box: fmean([parent.row for parent in box.parents] or [0]))
        for row, box in enumerate(column, max(tallest - len(column), 0) // 2):
            box.row, box.x, box.width = row, x, width
        x += width + COLUMN_GAP


def edge(parent: Box, child: Box) -> str:
    """One that skips columns runs between two rows, so that it passes behind no box."""
    start, end = (parent.x + parent.width, parent.y + HEIGHT // 2), (child.x, child.y + HEIGHT // 2)
    path = "M{} {}".format(*start)
    if child.column - parent.column > 1:
        lane = child.y - ROW_GAP // 2
        path += curve(start, lane) + f"H{child.x - COLUMN_GAP}"
        start = child.x - COLUMN_GAP, lane
    return path + curve(start, end[1])


def curve(start: tuple[int, int], to_y: int) -> str:
    """Across one gap between columns."""
    x, y = start
    middle = x + COLUMN_GAP // 2
    return f"C{middle} {y} {middle} {to_y} {x + COLUMN_GAP} {to_y}"
