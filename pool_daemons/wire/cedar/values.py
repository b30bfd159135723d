"""The values in a message. They carry no tags, and on an encrypted connection a string's length goes before it."""

import struct
from collections.abc import Mapping

from pool_daemons.classad import Stored, WireValue
from pool_daemons.classad.values import from_bytes, to_bytes
from pool_daemons.wire.cedar import ProtocolError
from pool_daemons.wire.cedar.expressions import spell, understand

INTEGER = struct.Struct("!q")
SECRET_FOLLOWS = "ZKM"
MAX_ATTRIBUTES = 2000
TOO_SHORT = "a message ends too soon"

Value = int | str | bytes | Mapping[str, WireValue]  # bytes travel as they are


class Attributes:
    """An ad as it arrived. Only what is asked for is parsed."""

    def __init__(self, texts: dict[str, str]) -> None:
        self._texts = texts

    def __contains__(self, name: str) -> bool:
        return name.lower() in self._texts

    def source(self, name: str) -> str:
        """The expression as the client spelled it, or "" if there is none."""
        return self._texts.get(name.lower(), "")

    def value(self, name: str) -> Stored | None:
        return understand(source) if (source := self.source(name)) else None

    def text(self, name: str) -> str:
        return found if isinstance(found := self.value(name), str) else ""

    def integer(self, name: str, default: int = 0) -> int:
        return int(found) if isinstance(found := self.value(name), int) else default

    def flag(self, name: str) -> bool:
        return self.integer(name) != 0

    def words(self, name: str) -> list[str]:
        return self.text(name).replace(",", " ").split()


class Reader:
    __slots__ = ("at", "data", "is_counted")

    def __init__(self, data: bytes, is_counted: bool) -> None:
        self.data = data
        self.is_counted = is_counted
        self.at = 0

    def raw(self, count: int) -> bytes:
        start = self.at
        self.at += count
        if count < 0 or self.at > len(self.data):
            raise ProtocolError(TOO_SHORT)
        return self.data[start : self.at]

    def rest(self) -> bytes:
        return self.raw(len(self.data) - self.at)

    @property
    def has_more(self) -> bool:
        return self.at < len(self.data)

    def integer(self) -> int:
        try:
            number: int = INTEGER.unpack_from(self.data, self.at)[0]
        except struct.error:
            raise ProtocolError(TOO_SHORT) from None
        self.at += INTEGER.size
        return number

    def blob(self) -> bytes:
        return self.raw(self.integer())

    def text(self) -> str:
        length = self.integer() if self.is_counted else None
        start, end = self.at, self.data.find(0, self.at)
        if end < 0 or length not in (None, end + 1 - start):
            raise ProtocolError("a string does not end where it should")
        self.at = end + 1
        data = self.data[start:end]
        return "" if data == b"\xff" else from_bytes(data)  # that is how a null pointer travels

    def ad(self) -> Attributes:
        count, texts = self.integer(), {}
        if count > MAX_ATTRIBUTES:
            raise ProtocolError(f"an ad has over {MAX_ATTRIBUTES:,} attributes")
        for _ in range(count):
            line = self.text()
            name, _, source = (self.text() if line == SECRET_FOLLOWS else line).partition("=")
            texts[name.strip().lower()] = source.strip()
        for _ in ("MyType", "TargetType"):
            self.text()
        return Attributes(texts)


class Writer:
    def __init__(self, is_counted: bool) -> None:
        self.is_counted = is_counted
        self.ad_ending = self.text("") * 2

    def text(self, text: str) -> bytes:
        data = to_bytes(text).replace(b"\0", b"?") + b"\0"  # what followed a NUL would pass for the next attribute
        return INTEGER.pack(len(data)) + data if self.is_counted else data

    def attributes(self, ad: Mapping[str, WireValue]) -> bytes:
        return b"".join([self.text(f"{name} = {spell(value)}") for name, value in ad.items()])

    def values(self, *values: Value) -> bytes:
        return b"".join(map(self._value, values))

    def _value(self, value: Value) -> bytes:
        if isinstance(value, int):
            return INTEGER.pack(value)
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, bytes):
            return value
        return INTEGER.pack(len(value)) + self.attributes(value) + self.ad_ending


def blob(data: bytes) -> bytes:
    return INTEGER.pack(len(data)) + data
