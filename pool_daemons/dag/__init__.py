"""The DAG file language: `read_dag(paths, directory)` gives a checked graph. It reads files but changes none."""

from pool_daemons.dag.graph import Dag, Node
from pool_daemons.dag.reader import read_dag

__all__ = ["Dag", "Node", "read_dag"]
