"""A configuration as daemons and commands read it: expanded values, by type."""

from __future__ import annotations

from pool_daemons.config import knobs
from pool_daemons.config.settings import Setting, Settings
from pool_daemons.errors import PoolError, SourceError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pool_daemons.classad import Stored

SIZE_UNITS = {"": 0, "b": 0, "k": 10, "kb": 10, "m": 20, "mb": 20, "g": 30, "gb": 30, "t": 40, "tb": 40}


def split_list(text: str) -> list[str]:
    return text.replace(",", " ").split()


class Config(Settings):
    """Names are in any case. A knob that is set to nothing counts as not defined.

    The typed readers then give the caller's default, or else the table's.
    """

    def get(self, name: str) -> str | None:
        try:
            return (self.value(name.lower()) or "").strip() or None
        except SourceError:
            raise
        except PoolError as error:
            raise self.error(name, f"cannot expand {name}: {error.cause}", error.fix) from None

    def text(self, name: str) -> str:
        return self.get(name) or ""

    def items(self, name: str) -> list[str]:
        """A list, split at commas and blanks. ALLOW_* and DENY_* include what their HOST* forms hold."""
        items = split_list(self.text(name))
        return items + self.items(f"HOST{name}") if name.upper().startswith(("ALLOW_", "DENY_")) else items

    def integer(self, name: str, default: int | None = None) -> int:
        return int(self._numeric(name, default, "a whole number"))

    def number(self, name: str, default: float | None = None) -> float:
        return float(self._numeric(name, default, "a number"))

    def boolean(self, name: str, default: bool | None = None) -> bool:
        return bool(self._numeric(name, default, "True or False"))

    def size(self, name: str, default: int | None = None) -> int:
        """Bytes, from a number that may carry a unit, such as `10 Mb`."""
        text = (self.get(name) or ("" if default is not None else self._table_default(name))).lower()
        digits = text.rstrip("kmgtb")
        is_decimal = digits.strip().replace(".", "", 1).isdecimal() and len(digits) < 30
        if is_decimal and text.removeprefix(digits) in SIZE_UNITS:
            return int(float(digits.strip()) * (1 << SIZE_UNITS[text.removeprefix(digits)]))
        return int(self._numeric(name, default, "a size in bytes, Kb, Mb or Gb"))

    def expression(self, name: str) -> Stored | None:
        text = self.get(name)
        if text is None:
            return None
        from pool_daemons import classad

        try:
            return classad.parse(text, old=True)
        except classad.ParseError as error:
            raise self.error(name, f"{name} = {text} is not an expression: {error.cause}", error.fix) from None

    def source(self, name: str) -> str:
        setting = self.find(name.lower())
        return setting.source if setting else ""

    def names(self) -> list[str]:
        """The names set in files or the environment, in the order of their last assignment."""
        return [setting.name for setting in self.assigned.values()]

    def unsupported(self) -> list[str]:
        """The warnings from reading the files, and a sentence for each setting that has no effect."""
        from pool_daemons.config.unused import without_effect

        return self.warnings + without_effect(self)

    def error(self, name: str, cause: str, fix: str = "") -> PoolError:
        """An error about a knob's value that says where it was set."""
        setting = self.given(name.lower()) or Setting(name, "", "")
        if setting.line:
            return SourceError(setting.path, setting.line, cause, fix)
        return PoolError(f"in the environment (_CONDOR_{setting.name}): {cause}" if setting.path else cause, fix)

    def _table_default(self, name: str) -> str:
        knob = knobs.named(name.lower())
        return self.expand(knob.default) if knob else ""

    def _numeric(self, name: str, default: float | None, wanted: str) -> float:
        text = self.get(name)
        if text is None and default is not None:
            return default
        text = text or self._table_default(name)
        if not text:
            raise self.error(name, f"{name} is not set", f"Set it to {wanted}.")
        if text.isascii() and text.isdigit() and len(text) < 19:
            return int(text)
        if text.lower() in ("true", "false"):
            return text.lower() == "true"
        from pool_daemons.config.functions import evaluated, is_number

        value = evaluated(text)
        if not is_number(value):
            raise self.error(name, f"{name} is {text!r}, which is not {wanted}", "Correct the value.")
        return value
