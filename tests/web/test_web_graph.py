"""A DAG's outline, as the runner publishes it and the page reads it."""

import contextlib
import itertools
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pool_daemons.dag import read_dag
from pool_daemons.dagman import state
from pool_daemons.dagman.core import Workflow
from pool_daemons.dagman.outline import MAX_BOXES, Outline
from pool_daemons.errors import PoolError
from pool_daemons.web.graph import read_graph

NO_LIMITS = dict.fromkeys(("maxjobs", "maxidle", "maxpre", "maxpost", "maxhold"), 0)


@pytest.fixture(scope="module")
def draw(tmp_path_factory):
    folder = tmp_path_factory.mktemp("graph")

    def draw(names, edges, *more):
        lines = [*(f"JOB {name} x" for name in names), *(f"PARENT {a} CHILD {b}" for a, b in edges), *more]
        (folder / "a.dag").write_text("\n".join(lines))
        dag = read_dag(["a.dag"], str(folder))
        outline = Outline(dag)
        states = outline.states(Workflow(dag, 1, state.Settings(NO_LIMITS), state.Past()))
        assert len(outline.shape + states) < 50_000
        return read_graph(outline.shape, states)

    return draw


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(1, 25), st.integers())
def test_a_small_dag_keeps_every_node_and_edge(draw, size, seed):
    chance = random.Random(seed)
    names = [f"n{number};%é," for number in range(size)]
    edges = {pair for pair in itertools.combinations(names, 2) if chance.random() < 0.2}
    boxes = draw(chance.sample(names, size), sorted(edges)).boxes
    assert sorted(box.label for box in boxes) == sorted(names)
    assert {(parent.label, box.label) for box in boxes for parent in box.parents} == edges
    assert all(parent.x < box.x for box in boxes for parent in box.parents)
    assert len({(box.x, box.y) for box in boxes}) == size


def test_the_final_node_comes_last(draw):
    assert [(box.label, box.column) for box in draw("AB", ["AB"], "FINAL F x").boxes] == [("A", 0), ("B", 1), ("F", 2)]


def test_a_wide_dag_is_folded_by_name(draw):
    maps, sorts = ([f"{stem}{number}" for number in range(1000)] for stem in ("map", "sort"))
    boxes = draw(["top", *maps, *sorts], [("top", " ".join(maps + sorts))]).boxes
    assert [(box.label, box.size) for box in boxes] == [("top", 1), ("map0 … map999", 1000), ("sort0 … sort999", 1000)]


@pytest.mark.parametrize(("size", "reach"), [(3000, 1), (250, 20)])
def test_a_deep_or_dense_dag_is_folded_and_loses_no_node(draw, size, reach):
    names = [f"n{number}" for number in range(size)]
    graph = draw(names, [(names[at - 1], " ".join(names[at : at + reach])) for at in range(1, size)])
    assert 1 < len(graph.boxes) < min(size, MAX_BOXES)
    assert graph.counts == {"waiting": size}


@settings(derandomize=True, deadline=None, max_examples=200)
@given(
    st.from_regex(r"(a;[0-9];[0-2,]{0,3} ){0,3}", fullmatch=True),
    st.from_regex(r"([5-8]:[01],?;1; ){0,3}", fullmatch=True),
)
def test_edited_attributes_are_drawn_or_refused(shape, states):
    with contextlib.suppress(PoolError):
        graph = read_graph(shape, states)
        assert all(box.state and box.size for box in graph.boxes)
        assert len(graph.edges()) == sum(len(box.parents) for box in graph.boxes)
