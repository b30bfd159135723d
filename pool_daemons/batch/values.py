"""The values that both dialects take: counts, sizes, arrays, hosts, variables and dependencies."""

from __future__ import annotations

import re

from pool_daemons.batch.request import Request, Unhonoured, divided
from pool_daemons.errors import PoolError, did_you_mean
from pool_daemons.jobs.dependencies import KINDS

MIB = 1 << 20
PREFIXES = {"k": 1 << 10, "m": MIB, "g": 1 << 30, "t": 1 << 40, "p": 1 << 50}
OTHER_KINDS = {
    "afterstartarray": "after",
    "afteranyarray": "afterany",
    "afterokarray": "afterok",
    "afternotokarray": "afternotok",
}
# 12, 12.0, 12_3, 12[3] or 12[], perhaps with a server's or cluster's name after it
JOB_ID = re.compile(r"(\d{1,9})(?:_(\d{1,9})|\[(\d{0,9})\]|(\.\d{1,9}))?(?:[.;@][A-Za-z][\w.@-]*)?", re.ASCII)


def count(text: str, least: int = 1) -> int:
    if not re.fullmatch(r"[+-]?[0-9]{1,9}", text) or int(text) < least:
        raise PoolError(f"{text!r} is not a whole number" + (f" of {least} or more" if least >= 0 else ""))
    return int(text)


def mebibytes(text: str, plain_unit: int) -> int:
    found = re.fullmatch(r"([0-9]{1,15}(?:\.[0-9]{1,6})?)([kmgtp]?)(i?b|w|)", text.lower())
    if not found:
        raise PoolError(f"{text!r} is not a size", "Write, for example, 4gb.")
    number, prefix, unit = found.groups()
    scale = PREFIXES.get(prefix, 1 if unit else plain_unit) * (8 if unit == "w" else 1)
    if (size := divided(int(float(number) * scale), MIB)) >= 1 << 40:
        raise PoolError(f"{text} is more than any machine has")
    return size


def clock_seconds(text: str, units: dict[int, tuple[int, ...]], example: str) -> int:
    """`units` says what the fields between the colons count, for each number of fields."""
    fields = text.split(":")
    if len(fields) not in units or not all(re.fullmatch(r"[0-9]{1,9}", field) for field in fields):
        raise PoolError(f"{text!r} is not a length of time", f"Write, for example, {example}.")
    return sum(int(field) * unit for field, unit in zip(fields, units[len(fields)], strict=True))


def set_array(request: Request, text: str) -> None:
    indices, percent, throttle = text.partition("%")
    request.array, request.throttle = [], count(throttle, 0) if percent else request.throttle
    for part in indices.split(","):
        found = re.fullmatch(r"([0-9]{1,9})(?:-([0-9]{1,9})(?::([1-9][0-9]{0,8}))?)?", part)
        if not found or int(found[2] or found[1]) < int(found[1]):
            raise PoolError(f"{part!r} is not an index or a rising range", "Write, for example, 1-99:2,200%10.")
        request.array.append(range(int(found[1]), int(found[2] or found[1]) + 1, int(found[3] or 1)))


def set_dependencies(request: Request, text: str) -> None:
    if "," in text and "?" in text:
        raise PoolError("dependencies are joined by both , and ?", "Use , to wait for all or ? to wait for any.")
    request.conditions, request.needs_all = [], "?" not in text
    for part in filter(None, re.split("[,?]", text)):
        kind, *names = ["afterany", part] if part[0].isdigit() else part.split(":")
        kind = OTHER_KINDS.get(kind.lower(), kind.lower())
        if kind == "singleton":
            request.conditions.append(kind)
        elif kind not in KINDS:
            fix = did_you_mean(kind, list(KINDS)) or f"Use {', '.join(KINDS)} or singleton."
            raise PoolError(f"there is no dependency of the kind {kind!r} here", fix)
        else:
            request.conditions += [f"{kind}:{reference(name)}" for name in names or [""]]


def reference(name: str) -> str:
    if not (found := JOB_ID.fullmatch(name)):
        fix = "Use what condor_qsub printed." + (" A delay after it is not implemented." if "+" in name else "")
        raise PoolError(f"{name!r} is not a job's id", fix)
    task = found[2] or found[3]
    return str(int(found[1])) + (f"_{int(task)}" if task else f".{int(found[4][1:])}" if found[4] else "")


def variables(text: str) -> dict[str, str | None]:
    """`A,B=1,C='x,y'`"""
    found: dict[str, str | None] = {}
    for entry in re.findall(r"""(?:[^,=]*=(?:'[^']*'|"[^"]*")(?=,|$)|[^,]+)""", text):
        name, equals, value = entry.lstrip().partition("=")
        if not name.isidentifier():
            raise PoolError(f"{name!r} is not a variable's name", "Put a value with a comma in two kinds of quotes.")
        is_quoted = len(value) > 1 and value[0] == value[-1] and value[0] in "'\""
        found[name] = (value[1:-1] if is_quoted else value) if equals else None
    return found


def host_names(text: str) -> list[str]:
    """Slurm's lists, such as `n[01-03,7],big`."""
    names: list[str] = []
    for entry in re.findall(r"(?:[^,\[]|\[[^\]]*\]?)+", text):
        found = re.fullmatch(r"([\w.-]+)(?:\[([0-9]{1,6}(?:[,-][0-9]{1,6})*)\]([\w.-]*))?", entry, re.ASCII)
        if not found:
            raise PoolError(f"{entry!r} is not a host's name, or a range such as node[01-04]")
        for part in (found[2] or "").split(","):
            first, _, last = part.partition("-")
            numbers = range(int(first), count(last or first, 0) + 1) if part else range(0)
            if len(names) + len(numbers) > 1000:
                raise PoolError("it names more than 1,000 hosts")
            names += [f"{found[1]}{number:0{len(first)}}{found[3]}" for number in numbers] if part else [found[1]]
    return names


def set_queue(request: Request, text: str) -> None:
    request.queue = text
    raise Unhonoured("this pool has one queue. The name is kept as BatchQueue")


def set_account(request: Request, text: str) -> None:
    request.account = text
    raise Unhonoured("the name is kept as BatchProject. To charge a group, add --condor 'accounting_group = NAME'")
