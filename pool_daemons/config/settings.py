"""What each name stands for before expansion: a setting, else a fact about this host, else the table's default."""

from __future__ import annotations

from pool_daemons.config import knobs
from pool_daemons.config.macros import Macros, fold_self_references

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    Snapshot = dict[str, tuple[str, str, str, int, str]]

ENVIRONMENT, DETECTED, DEFAULT = "<Environment>", "<Detected>", "<Default>"


class Setting:
    """A name's text and where it was given. `line` is 0 outside files; `via` names a `use` template."""

    __slots__ = ("line", "name", "path", "text", "via")

    def __init__(self, name: str, text: str, path: str, line: int = 0, via: str = "") -> None:
        self.name = name
        self.text = text
        self.path = path
        self.line = line
        self.via = via

    @property
    def source(self) -> str:
        return self.path + (f", line {self.line}" if self.line else "") + (f", use {self.via}" if self.via else "")


class Settings(Macros):
    def __init__(self, subsystem: str, environ: Mapping[str, str], local_name: str = "") -> None:
        super().__init__()
        self.subsystem: str = subsystem
        self.local_name: str = local_name
        self.environ = environ
        self.prefixes = [f"{name.lower()}." for name in (local_name, subsystem) if name]
        self.assigned: dict[str, Setting] = {}
        self.loading = True
        self.consulted: set[str] = set()  # keys that conditions and includes read while loading
        self.files: list[str] = []
        self.warnings: list[str] = []
        self.facts: dict[tuple[str, ...], str] = {}  # answers that were slow to get, by question

    def assign(self, setting: Setting) -> None:
        key = setting.name.lower()
        own_keys = {key, *(key.removeprefix(prefix) for prefix in self.prefixes)}
        replaced = self.assigned[key].text if key in self.assigned else ""
        setting.text = fold_self_references(setting.text, own_keys, self, replaced)
        self.consulted -= own_keys  # reading its own earlier value is not a use
        self.assigned.pop(key, None)
        self.assigned[key] = setting

    def snapshot(self) -> Snapshot:
        return {key: (each.name, each.text, each.path, each.line, each.via) for key, each in self.assigned.items()}

    def restore(self, snapshot: Snapshot) -> None:
        self.assigned = {key: Setting(*fields) for key, fields in snapshot.items()}

    def warn(self, place: Setting, warning: str) -> None:
        self.warnings.append(f"{place.source}: {warning}")

    def find(self, key: str) -> Setting | None:
        """The setting that applies to this subsystem."""
        if self.loading:
            self.consulted.add(key)
        setting = None if key in knobs.ALWAYS_DETECTED else self.given(key)
        return setting or self.default(key)

    def given(self, key: str) -> Setting | None:
        for prefix in self.prefixes:
            if prefix + key in self.assigned:
                return self.assigned[prefix + key]
        return self.assigned.get(key)

    def default(self, key: str) -> Setting | None:
        knob = knobs.named(key)
        if knob is None:
            return None
        if knob.kind != "detected":
            return Setting(knob.name, knob.default, DEFAULT) if knob.default else None
        from pool_daemons.config.detected import detect

        return Setting(knob.name, text, DETECTED) if (text := detect(knob.name.upper(), self)) else None

    def raw(self, key: str) -> str | None:
        setting = self.find(key.lower())
        return setting.text if setting else None

    def environment(self, name: str) -> str | None:
        return self.environ.get(name)

    def has_template(self, name: str) -> bool:
        from pool_daemons.config.templates import exists

        return exists(name)
