"""-format: one value in a printf format."""

from __future__ import annotations

import re
import sys

from pool_daemons.commands import cells
from pool_daemons.commands.output import Field, Unevaluated
from pool_daemons.errors import PoolError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from pool_daemons.classad import WireValue

CONVERSION = r"(?s)((?:[^%]|%%)*)(?:%([-+ #0]*\d{0,4}(?:\.\d{0,4})?)[hlLqjz]*([diuoxXcfFeEgGsvVrRTY])(.*))?"
ESCAPES = dict(zip("abfnrtv\\'\"?", "\a\b\f\n\r\t\v\\'\"?", strict=True))


class Formatted(Field):
    """A value that the conversion cannot show prints nothing, not even the text round it."""

    def __init__(self, template: str, expression: str) -> None:
        unescaped = re.sub(r"\\(.)", lambda escape: ESCAPES.get(escape[1], escape[0]), template)
        found = re.fullmatch(CONVERSION, unescaped)
        if not found:
            raise PoolError(f"cannot read the format {template!r}", "Use %s, %d, %f or %v, and %% for a percent sign.")
        before, self.layout, self.kind, after = found.groups("")
        self.before, self.after = before.replace("%%", "%"), after.replace("%%", "%")
        self.escape = sys.stdout.isatty()
        self.columns = [expression]
        # %s shows an attribute that is not a string as it was written.
        self.source = Unevaluated(expression) if self.kind in ("s", "r", "R") else None
        if self.source:
            self.columns += self.source.columns

    def texts(self, *values: Sequence[WireValue]) -> list[str]:
        sources = values[-1]
        shown = map(self.convert, values[0], sources)
        if self.escape:
            shown = map(lambda text: text and cells.printable(text), shown)  # noqa: C417
        return ["" if text is None else self.before + text + self.after for text in shown]

    def convert(self, value: WireValue, source: WireValue) -> str | None:
        kind = self.kind
        if not kind:
            return ""
        if kind in "vV" or (kind == "s" and isinstance(value, str)):
            return f"%{self.layout}s" % cells.plain(value, quoted=kind == "V")
        if self.source:
            written = self.source.texts([source])[0]
            if kind == "s" and (self.source.fixed or written[0] == '"'):
                written = cells.plain(value)
            return None if kind == "s" and written in ("undefined", "error") else f"%{self.layout}s" % written
        if not isinstance(value, (int, float)):
            return None
        if kind in "TY":
            return cells.duration(value).rjust(12) if kind == "T" else cells.date(value)
        if kind in "fFeEgG":
            return f"%{self.layout}{kind}" % value
        integer = value if isinstance(value, int) else int(cells.number(value))
        return f"%{self.layout}{kind}" % (integer % 128 if kind == "c" else integer)
