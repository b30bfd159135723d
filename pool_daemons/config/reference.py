"""Print docs/reference/knobs.md from the table: `python -m pool_daemons.config.reference > docs/reference/knobs.md`."""

import sys
from itertools import groupby

from pool_daemons.config import knobs

OPENING = """\
# Knobs

<!-- Written by `python -m pool_daemons.config.reference`. Edit pool_daemons/config/knobs/ instead. -->

Every knob that the daemons and commands know. [Configuration](../configuration.md) explains the files.
In a name, `<N>` is a number, `<NAME>` a name of your own and `<SUBSYS>` a daemon. A blank default means unset.
A *macro* matters only where another value refers to it, and a *detected* value comes from the host.
"""


def code(text: str) -> str:
    return "`" + text.replace("|", r"\|") + "`" if text else ""


def table(headings: list[str], rows: list[list[str]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in [headings, ["---"] * len(headings), *rows])


def section(area: str) -> str:
    listed = knobs.area(area)
    working = [
        [code(knob.name), code(knob.default), knob.kind, knob.summary.replace("|", r"\|")]
        for knob in listed
        if knob.kind != "ignored"
    ]
    idle = [
        [", ".join(code(knob.name) for knob in group), reason]
        for reason, group in groupby((knob for knob in listed if knob.kind == "ignored"), lambda knob: knob.summary)
    ]
    parts = [f"## {area.capitalize()}\n", f"{sys.modules[f'{knobs.__name__}.{area}'].__doc__}\n"]
    parts.append(table(["knob", "default", "kind", "meaning"], working))
    if idle:
        parts.append(table(["accepted, with no effect", "why"], idle))
    return "\n".join(parts)


def page() -> str:
    return "\n".join([OPENING, *map(section, knobs.AREAS)])


if __name__ == "__main__":
    print(page(), end="")
