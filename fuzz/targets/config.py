"""A configuration loads, and each knob reads as each type, or there is a PoolError."""

import contextlib

from pool_daemons.config import from_text
from pool_daemons.errors import PoolError
from targets import HOST, MACRO_WORDS, write_files

SEEDS = [
    b"A = 1\nB = $(A) + $(C:2) \\\n  + 3\nA = $(A)0\nSCHEDD.A = $INT(B,%04d)\nMAX_SCHEDD_LOG = 10 Mb\n",
    b'if defined A\nX = 1\nelif version >= 8.1.6\nX @=end\n"two"\n@end\nelse\nerror : no\nendif\n',
    b"include : a\ninclude ifexist : b\nP = /x/y.tar\nQ = $Fnx(P) $SUBSTR(P,1,-2) $CHOICE(N,u,v)\n\x1eN = 1\n",
    b"use ROLE : Execute\nuse POLICY : Limit_Job_Runtimes(60)\nuse FEATURE : PartitionableSlot(1, cpus=2)\n",
    b"include command into b : true\nR = $RANDOM_INTEGER(1,9,2) $EVAL(S) $REAL(S) $ENV(HOME:x)\nS = 1.5 * 2\n",
]
WORDS = [*MACRO_WORDS, "use ", "POLICY:", "FEATURE:", "AUTO_USE_", "START", "NUM_CPUS"]


def check(data: bytes) -> None:
    write_files(data)
    try:
        config = from_text(f"{HOST}include : main", "SCHEDD")
    except PoolError:
        return
    for name in config.names()[HOST.count("\n") :]:
        for read in (config.items, config.integer, config.number, config.boolean, config.size, config.expression):
            with contextlib.suppress(PoolError):
                read(name)
    config.unsupported()
