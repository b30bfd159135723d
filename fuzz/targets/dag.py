"""DAG files give a graph with no cycle, or a PoolError."""

import graphlib
import os

from pool_daemons.dag import read_dag
from pool_daemons.dag.checks import check_files
from pool_daemons.dag.statements import FORMS
from pool_daemons.errors import PoolError
from targets import write_files

SEEDS = [
    b'JOB A a\nJOB B a DIR . NOOP\nPARENT A CHILD B\nVARS A APPEND x="1" +y="\\"2\\""\nRETRY B 2 UNLESS-EXIT 3\n\x1e',
    b"SPLICE S a\nINCLUDE b\nPARENT S CHILD Z\nFINAL F b\n\x1eJOB X b\nJOB Y b\nCATEGORY X +c\n\x1eJOB Z a DONE\n",
    b"SUBMIT-DESCRIPTION D {\nexecutable = a\n}\nJOB A D\nJOB B @=x\nexecutable = a\n@x\nPRIORITY ALL_NODES 1\n",
    b"SUBDAG EXTERNAL U a\nSCRIPT DEFER 1 2 DEBUG f ALL PRE U b $JOB\nABORT-DAG-ON U 1 RETURN 2\nPRE_SKIP U 3\n",
    b"DOT d UPDATE INCLUDE h\nNODE_STATUS_FILE s 5\nSET_JOB_ATTR A = 1\nENV SET A=1;B=2\nCONFIG a\nMAXJOBS c 1\n",
]
WORDS = [*(f"\n{keyword} " for keyword in FORMS), " CHILD ", " DIR ", "ALL_NODES"]


def check(data: bytes) -> None:
    write_files(data)
    try:
        dag = read_dag(["main"], os.getcwd())
        graphlib.TopologicalSorter({node: list(node.parents()) for node in dag.nodes.values()}).prepare()
        check_files(dag)
    except PoolError:
        return
