"""A submit file's macros: those it defines, the built-in ones, and those that change from job to job."""

from __future__ import annotations

import time

from pool_daemons.config.macros import Macros, Reference, Template, fold_self_references, template
from pool_daemons.errors import SourceError
from pool_daemons.submit.commands import BY_SPELLING

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping, Sequence

    from pool_daemons.config import Config

# Positions in a job's `counters`; the values of the queue statement's variables follow them.
COUNTERS = {"process": 0, "procid": 0, "step": 1, "row": 2, "itemindex": 2}
FIRST_VARIABLE = 3
FROM_CONFIG = ("arch", "opsys", "opsysandver", "opsysver", "opsysmajorver", "spool")
DATE_FORMATS = {"year": "%Y", "month": "%m", "day": "%d"}
NODE_MARK = "#pArAlLeLnOdE#"
ATTRIBUTE_PREFIXES = ("my.", "request_")
MOST_FIELDS = 64  # in a format string, which would paste a long row without limit


class Definition:
    """A macro as it was written, and where."""

    __slots__ = ("line", "name", "path", "text")

    def __init__(self, name: str, text: str, path: str, line: int) -> None:
        self.name = name
        self.text = text
        self.path = path
        self.line = line

    def error(self, cause: str, fix: str = "") -> SourceError:
        return SourceError(self.path, self.line, cause, fix)


class SubmitMacros(Macros):
    def __init__(self, path: str, directory: str, config: Config, environ: Mapping[str, str]) -> None:
        super().__init__()
        self.directory = directory
        self.config = config
        self.environ = environ
        self.defined: dict[str, Definition] = {}
        self.command_keys: dict[str, None] = {}  # so that a queue statement need not go through all other macros
        self.recent: dict[str, Definition | None] = {}  # the keys defined since `take_recent`, and what each replaced
        self.used: set[str] = set()
        self.positions = COUNTERS
        self.counters: Sequence[int | str] = (0, 0, 0)
        self.rows_hold_macros = False
        self.started = int(time.time())
        self.built_in = {
            "clusterid": "1",
            "cluster": "$(ClusterId)",
            "jobid": "$(ClusterId).$(ProcId)",
            "islinux": "1",
            "iswindows": "0",
            "submit_file": path,
            "submit_time": str(self.started),
        }

    def define(self, name: str, text: str, path: str, line: int) -> None:
        key = name.lower()
        earlier = self.defined.get(key)
        replaced = earlier.text if earlier else ""
        self.defined[key] = Definition(name, fold_self_references(text, [key], self, replaced), path, line)
        self.recent.setdefault(key, earlier)
        if key in BY_SPELLING or key.startswith(ATTRIBUTE_PREFIXES):
            self.command_keys[key] = None
        self.used.discard(key)

    def take_recent(self) -> dict[str, Definition | None]:
        recent, self.recent = self.recent, {}
        return recent

    def bind(self, variables: Sequence[str], *, rows_hold_macros: bool = False) -> None:
        """Say which variables follow the counters. They hide the file's own macros, which hide the counters."""
        self.positions = {key: position for key, position in COUNTERS.items() if key not in self.defined}
        self.positions |= {name.lower(): position for position, name in enumerate(variables, FIRST_VARIABLE)}
        self.counters = (0, 0, 0, *[""] * len(variables))
        self.rows_hold_macros = rows_hold_macros

    def raw(self, key: str) -> str | None:
        self.used.add(key)
        position = self.positions.get(key, -1)
        if position >= FIRST_VARIABLE:
            return str(self.counters[position])
        if key in self.defined:
            return self.defined[key].text
        if position >= 0:
            return str(self.counters[position])
        if key in FROM_CONFIG:
            return self.config.text(key.upper())
        if key in DATE_FORMATS:
            return time.strftime(DATE_FORMATS[key], time.localtime(self.started))
        if key == "node" and (self.value("universe") or "").lower() == "parallel":
            return NODE_MARK
        return self.built_in.get(key)

    def environment(self, name: str) -> str | None:
        return self.environ.get(name)

    def compiled(self, key: str) -> str | Callable[..., str]:
        """A macro's value if every job gets the same one, or else a function from a job's counters to its value."""
        value = self.value(key) or ""  # also meets any circle or excess, so that nothing below can
        if not self._varies(frozenset([key])):
            return value
        pattern = self._pattern(key)
        if pattern is not None and pattern.count("{") <= MOST_FIELDS:
            return pattern.format
        return lambda *_: self.value(key) or ""

    def _varies(self, keys: frozenset[str]) -> bool:
        pending, seen = list(keys), set(keys)
        while pending:
            key = pending.pop()
            if key in self.positions:
                return True
            text = self.raw(key)
            if text and "$" in text:
                parsed = template(text)
                if parsed.unstable:
                    return True
                pending += parsed.names - seen
                seen |= parsed.names
        return False

    def _pattern(self, key: str) -> str | None:
        """The macro as a format string, which is many times quicker to fill in; None if it does more than paste."""
        if key in self.positions:
            position = self.positions[key]
            return None if position >= FIRST_VARIABLE and self.rows_hold_macros else f"{{{position}}}"
        pieces = []
        for part in template(self.raw(key) or "").parts:
            if isinstance(part, str) or not (part.unstable or self._varies(part.names)):
                piece: str | None = self.render(Template([part])).replace("{", "{{").replace("}", "}}")
            elif isinstance(part, Reference) and not (part.default or part.computed_name):
                piece = self._pattern(part.key)
            else:
                piece = None
            if piece is None:
                return None
            pieces.append(piece)
        return "".join(pieces)
