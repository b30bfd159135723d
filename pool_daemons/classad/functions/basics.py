"""Type tests, and the other functions that most policies use."""

from __future__ import annotations

from pool_daemons.classad.runtime import Items, Record
from pool_daemons.classad.values import ERROR, UNDEFINED, AbsTime, RelTime

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pool_daemons.classad.functions import Function


def type_test(kind: type) -> Function:
    return lambda run, value: type(value) is kind


FUNCTIONS: dict[str, Function] = {
    "isundefined": lambda run, value: value is UNDEFINED,
    "iserror": lambda run, value: value is ERROR,
    "isstring": type_test(str),
    "isinteger": type_test(int),
    "isreal": type_test(float),
    "isboolean": type_test(bool),
    "islist": type_test(Items),
    "isclassad": type_test(Record),
    "isabstime": type_test(AbsTime),
    "isreltime": type_test(RelTime),
    "time": lambda run: run.clock(),
    "debug": lambda run, value: value,
}
