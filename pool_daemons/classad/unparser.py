"""Trees to text, in our exact spelling and in the two that HTCondor prints."""

from __future__ import annotations

from pool_daemons.classad.lexer import ESCAPES, is_name
from pool_daemons.classad.values import INFINITY, AbsTime, RelTime, to_bytes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from pool_daemons.classad.tree import Tree

ESCAPE_LETTERS = {char: letter for letter, char in ESCAPES.items()}


class EscapeTable(dict[int, str]):
    """For `str.translate`: spells control characters, and those in `escaped`, with a backslash."""

    def __init__(self, escaped: str, kept: str, ascii_only: bool = False, keep_bytes: bool = False) -> None:
        super().__init__({ord(char): "\\" + char for char in escaped} | {ord(char): char for char in kept})
        self.ascii_only = ascii_only
        self.keep_bytes = keep_bytes

    def __missing__(self, code: int) -> str:
        char = spelling = chr(code)
        is_control = code < 0x20 or 0x7F <= code < 0xA0 or code in (0x2028, 0x2029)
        is_byte = 0xDC80 <= code <= 0xDCFF
        if char in ESCAPE_LETTERS:
            spelling = "\\" + ESCAPE_LETTERS[char]
        elif is_control or (is_byte and not self.keep_bytes) or (code > 0x7F and self.ascii_only):
            spelling = "".join([f"\\{byte:03o}" for byte in to_bytes(char)])
        if len(self) < 4096:
            self[code] = spelling
        return spelling


class Exact:
    """New syntax that parses back to the same tree."""

    escapes = EscapeTable('\\"', "")
    before_prefix = ""
    sorts_attributes = False

    def real(self, number: float) -> str:
        return repr(number)

    def operator(self, symbol: str) -> str:
        return symbol

    def string(self, text: str) -> str:
        return f'"{text.translate(self.escapes)}"'

    def name(self, name: str) -> str:
        return name if is_name(name) else "'" + name.translate(NAME_ESCAPES) + "'"

    def literal(self, value: object) -> str:
        if isinstance(value, str):
            return self.string(value)
        if isinstance(value, bool):
            return "true" if value else "false"
        if isinstance(value, float):
            if -INFINITY < value < INFINITY:
                return self.real(value)
            return 'real("NaN")' if value != value else 'real("INF")' if value > 0 else 'real("-INF")'
        return self.time(value) if isinstance(value, (AbsTime, RelTime)) else str(value)

    def time(self, value: AbsTime | RelTime) -> str:
        from pool_daemons.classad.times import read_absolute, time_text

        text = time_text(value)
        if isinstance(value, RelTime):
            return f"relTime({value.seconds!r})" if self is EXACT else f'relTime("{text}")'
        if self is EXACT and read_absolute(text) != value:
            return f"absTime({value.seconds},{value.offset})"
        return f'absTime("{text}")'

    def text(self, tree: Tree) -> str:
        kind = tree[0]
        if kind == "literal":
            return self.literal(tree[1])
        if kind == "name":
            return self.name(tree[1])
        if kind == "root":
            return "." + self.name(tree[1])
        if kind == "select":
            gap = " " if tree[1][0] == "literal" and type(tree[1][1]) is int else ""  # 5.a would start a real
            return f"{self.text(tree[1])}{gap}.{self.name(tree[2])}"
        if kind == "index":
            return f"{self.text(tree[1])}[{self.text(tree[2])}]"
        if kind == "group":
            return f"({self.text(tree[1])})"
        if kind == "unary":
            return f"{self.before_prefix}{tree[1]}{self.text(tree[2])}"
        return self.joined(tree, list(map(self.text, tree[-1])))

    def joined(self, tree: Tree, items: list[str]) -> str:
        kind = tree[0]
        if kind == "call":
            return f"{self.name(tree[1])}({','.join(items)})"
        if kind == "list":
            return f"{{ {','.join(items)} }}"
        if kind == "ad":
            pairs = list(zip(tree[1], items, strict=True))
            if self.sorts_attributes:
                pairs.sort(key=lambda pair: (len(pair[0]), pair[0].lower()))
            return f"[ {'; '.join([f'{self.name(name)} = {item}' for name, item in pairs])} ]"
        operators = map(self.operator, tree[1]) if kind == "chain" else "?:" * (len(items) // 2)
        return items[0] + "".join([f" {operator} {item}" for operator, item in zip(operators, items[1:], strict=True)])


class New(Exact):
    """As HTCondor prints the bracketed syntax, and as string() gives it."""

    escapes = EscapeTable('\\"', "", ascii_only=True)
    before_prefix = " "
    sorts_attributes = True

    def real(self, number: float) -> str:
        return f"{number:.15E}" if number else repr(number)

    def operator(self, symbol: str) -> str:
        return "is" if symbol == "=?=" else "isnt" if symbol == "=!=" else symbol


class Old(Exact):
    """As `-long` prints. This syntax cannot spell a newline, which is shown as \\n so that it starts no line."""

    escapes = EscapeTable('"', "\t", keep_bytes=True)
    before_prefix = " "
    sorts_attributes = True

    def real(self, number: float) -> str:
        digits = f"{number:.16G}"
        return digits if "." in digits or "E" in digits else digits + ".0"


class OldEmbedded(Old):
    """For text that more may follow: there a backslash at a string's end would escape the closing quote."""

    def string(self, text: str) -> str:
        return without_last_backslash(text, super().string)


def without_last_backslash(text: str, quoted: Callable[[str], str]) -> str:
    return f"substr({quoted(text + ' ')},0,-1)" if text.endswith("\\") else quoted(text)


NAME_ESCAPES = EscapeTable("\\'", "")
EXACT, NEW, OLD, OLD_EMBEDDED = Exact(), New(), Old(), OldEmbedded()
