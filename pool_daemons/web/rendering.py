"""The templates' environment. Whatever a template prints is escaped, and has its control characters spelled out."""

import time
from collections.abc import Mapping
from urllib.parse import urlencode

import jinja2
from markupsafe import Markup

from pool_daemons.classad import WireValue
from pool_daemons.commands import cells
from pool_daemons.web import graph, jobs, machines, trends

MAX_TEXT = 4000
TIME_UNITS = (("d", 86400), ("h", 3600), ("min", 60), ("s", 1))


def shown(value: object) -> object:
    if isinstance(value, Markup) or not isinstance(value, str | tuple):
        return value
    text = cells.text(value) if isinstance(value, tuple) else cells.printable(value[: MAX_TEXT + 1])
    return cut(text, MAX_TEXT)


def cut(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def link(page: str, /, *parameters: Mapping[str, object], **more: object) -> str:
    """Relative, so that a proxy may serve the page under any path. Later parameters win; empty ones are left out."""
    merged = {name: value for given in (*parameters, more) for name, value in given.items()}
    query = urlencode({name: value for name, value in merged.items() if value}, errors="replace")
    return f"{page}?{query}" if query else page


def count(value: WireValue) -> str:
    return f"{cells.number(value):,.0f}"


def span(seconds: WireValue) -> str:
    """In its two largest units."""
    left, parts = max(int(cells.number(seconds)), 0), list[tuple[int, str]]()
    for unit, size in TIME_UNITS:
        amount, left = divmod(left, size)
        parts += [(amount, unit)] if amount or parts else []
    return " ".join(f"{amount} {unit}" for amount, unit in parts[:2] if amount) or "0 s"


def age(moment: WireValue) -> str:
    return span(time.time() - cells.number(moment)) if cells.number(moment) else ""


def date(moment: WireValue) -> str:
    if not 0 < cells.number(moment) < cells.LAST_SECOND:
        return ""
    return time.strftime("%Y-%m-%d %H:%M:%S %Z", time.localtime(cells.number(moment)))


def memory(mebibytes: WireValue) -> str:
    amount = cells.number(mebibytes)
    unit, size = ("TiB", 1 << 20) if amount >= 1 << 20 else ("GiB", 1 << 10) if amount >= 1 << 10 else ("MiB", 1)
    return f"{amount / size:,.1f}".removesuffix(".0") + f" {unit}"


def environment() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        finalize=shown,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    filters = (age, count, cut, date, memory, span, cells.text, cells.number, jobs.state_of)
    templates.filters |= {function.__name__: function for function in filters}
    templates.globals |= {
        "link": link,
        "SLOT_STATES": machines.STATES,
        "JOB_STATES": jobs.STATES.values(),
        "PERIODS": trends.PERIODS,
        "SIDE": trends.SIDE,
        "BOX_HEIGHT": graph.HEIGHT,
        "BOX_LETTERS": graph.MOST_LETTERS,
    }
    return templates
