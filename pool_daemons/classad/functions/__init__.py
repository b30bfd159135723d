"""The function library. Each family is a module with a FUNCTIONS table, imported when one of them is first compiled.

A function takes the Run and its evaluated arguments; its Python signature says how many it accepts. Those of the
`reflection` family take `my`, `target` and the Run, and their arguments unevaluated.
"""

from __future__ import annotations

from pool_daemons.classad.expr import Expr
from pool_daemons.classad.limits import CHARACTERS_PER_STEP, MAX_TEXT
from pool_daemons.classad.runtime import Abandoned
from pool_daemons.classad.values import ERROR

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from pool_daemons.classad.runtime import Code, Run, Scope
    from pool_daemons.classad.tree import Tree

    Function = Callable[..., Any]

FAMILIES = {
    "basics": "isUndefined isError isString isInteger isReal isBoolean isList isClassAd isAbsTime isRelTime time debug",
    "conversions": "int real bool string",
    "numbers": "floor ceiling ceil round pow quantize random",
    "lists": "size member identicalMember anyCompare allCompare sum avg min max",
    "strings": "strcat join substr toUpper toLower strcmp stricmp split splitUserName splitSlotName",
    "versions": "versioncmp versionLT versionLE versionEQ versionGE versionGT version_in_range",
    "string_lists": "stringListSize stringListSum stringListAvg stringListMin stringListMax stringListMember "
    "stringListIMember stringListSubsetMatch stringListISubsetMatch stringListsIntersect",
    "matching": "regexp regexpMember stringList_regexpMember regexps replace replaceAll",
    "dates": "absTime relTime currentTime timeZoneOffset dayTime splitTime formatTime interval getYear getMonth "
    "getDayOfYear getDayOfMonth getDayOfWeek getDays getHours getMinutes getSeconds",
    "jobs": "envV1ToV2 mergeEnvironment argsToList listToArgs userHome userMap",
    "reflection": "eval unparse unresolved evalInEachContext countMatches",
}
FAMILY_OF = {name: family for family, names in FAMILIES.items() for name in names.lower().split()}
STEPS_PER_CALL = 4
HAS_VARARGS = 0x04  # in a code object's flags


def call(name: str, trees: tuple[Tree, ...], compile_tree: Callable[[Tree], Code]) -> Code:
    """The code for a call. An unknown name or the wrong number of arguments gives ERROR."""
    if family := FAMILY_OF.get(name):
        function = __import__(f"{__name__}.{family}", fromlist=["FUNCTIONS"]).FUNCTIONS[name]
        if family != "reflection" and accepts(function, 1 + len(trees)):
            return evaluated_call(function, list(map(compile_tree, trees)))
        if family == "reflection" and accepts(function, 3 + len(trees)):
            arguments = list(map(Expr, trees))
            return lambda my, target, run: function(my, target, run, *arguments)
    return lambda my, target, run: ERROR


def accepts(function: Function, count: int) -> bool:
    named = function.__code__.co_argcount
    required = named - len(function.__defaults__ or ())
    return required <= count and (count <= named or bool(function.__code__.co_flags & HAS_VARARGS))


def evaluated_call(function: Function, arguments: list[Code]) -> Code:
    """Every function pays here for the strings that it is given and gives back."""

    def code(my: Scope, target: Scope, run: Run) -> Any:
        values, characters = [], 0
        for argument in arguments:
            value = argument(my, target, run)
            if type(value) is str:
                characters += len(value)
            values.append(value)
        run.steps -= STEPS_PER_CALL + characters // CHARACTERS_PER_STEP
        if run.steps < 0:
            raise Abandoned
        result = function(run, *values)
        if type(result) is str:
            if len(result) > MAX_TEXT:
                raise Abandoned
            run.steps -= len(result) // CHARACTERS_PER_STEP
        return result

    return code
