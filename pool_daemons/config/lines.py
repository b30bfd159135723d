"""Logical lines: comments dropped and continuations joined. Submit files are read the same way."""

from __future__ import annotations

from pool_daemons.errors import PoolError, SourceError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pool_daemons.config.statements import Statement

MAX_FILE_CHARACTERS = 64 << 20
MAX_DEPTH = 20
# Of text that is included again and again. A few files that each include the next twice would never end.
MAX_REPEATS, MAX_REPEATED_CHARACTERS = 50_000, 16 << 20
BLANKS = " \t\r\n\f\v"  # str.strip() alone would also eat no-break spaces, which are data


def read_text(path: str | int, name: str = "") -> str:
    """A file that someone wrote, by path or descriptor. Raises OSError, or PoolError if it is too long."""
    with open(path, encoding="utf-8-sig", errors="surrogateescape") as file:
        pieces: list[str] = []
        while piece := file.read(1 << 16):
            pieces.append(piece)
            if len(pieces) << 16 > MAX_FILE_CHARACTERS:
                raise PoolError(f"{name or path} is over {MAX_FILE_CHARACTERS >> 20} MiB", "Check the name.")
    return "".join(pieces)


class Remark(SourceError):
    """A mistake or warning of a kind that the linter has a rule for. `topic` names the kind."""

    def __init__(self, topic: str, place: SourceError) -> None:
        super().__init__(place.path, place.line, place.cause, place.fix)
        self.topic = topic


class Reading:
    """How the languages meet the outside. The linter has its own, which runs nothing and outlives mistakes."""

    def permit(self, source: str, at: Lines | None) -> None:
        """Called before a file is read or a `command |` is run; `at` is the line that names it."""

    def text(self, path: str, name: str = "") -> str:
        """A file of statements, which messages call `name`."""
        return read_text(path, name)

    def saw(self, statement: Statement) -> None:
        """Called for each assignment that takes effect."""

    def fail(self, error: PoolError) -> None:
        """Called for a mistake after which reading could go on."""
        raise error from None


class Repeats:
    """What one file and all below it have included more than once. Texts are compared, as a file has many names."""

    def __init__(self) -> None:
        self.seen: set[int] = set()
        self.count = self.characters = 0

    def note(self, text: str) -> None:
        if hash(text) in self.seen:
            self.count += 1
            self.characters += len(text)
        self.seen.add(hash(text))
        if self.count > MAX_REPEATS or self.characters > MAX_REPEATED_CHARACTERS:
            raise PoolError(
                f"the same files are included over {MAX_REPEATS:,} times, or for over "
                f"{MAX_REPEATED_CHARACTERS >> 20} MiB in all",
                "Include each once.",
            )


class Lines:
    """A position in some text. `number` is where the line last returned began.

    `parent` is the text that included this one. `open_ifs` belongs to `statements`.
    """

    __slots__ = ("_lines", "_next", "depth", "number", "open_ifs", "path", "repeats")

    def __init__(self, text: str, path: str, parent: Lines | None = None) -> None:
        self.depth: int = parent.depth + 1 if parent else 0
        if parent and self.depth > MAX_DEPTH:
            raise parent.error(f"includes are nested more than {MAX_DEPTH} deep", "Does a file include itself?")
        self.repeats: Repeats = parent.repeats if parent else Repeats()
        self.path = path
        self.number = 0
        self.open_ifs: list[tuple[int, str]] = []
        self._lines = text.split("\n")
        self._next = 0
        if "\0" in text:
            self.number = text.count("\n", 0, text.index("\0")) + 1
            raise self.error("this line holds a NUL byte", "Save the file as UTF-8 text, not UTF-16.")

    def include(self, text: str, path: str) -> Lines:
        self.repeats.note(text)
        return Lines(text, path, self)

    def physical(self) -> str | None:
        """The next line as it stands, apart from blanks at either end; None at the end."""
        if self._next == len(self._lines):
            return None
        self._next += 1
        self.number = self._next
        return self._lines[self._next - 1].strip(BLANKS)

    def logical(self) -> str | None:
        """The next line that says something, with its continuations; None at the end."""
        while (line := self.physical()) is not None:
            if line.endswith("\\") and line[0] != "#":
                line = self._continued(line)
            if line and line[0] != "#":
                return line
        return None

    def _continued(self, line: str) -> str:
        first, pieces = self.number, []
        while True:
            if not line.startswith("#"):
                pieces.append(line.removesuffix("\\"))
            if not line.endswith("\\"):
                break
            line = self.physical() or ""
        self.number = first
        return "".join(pieces).strip(BLANKS)

    def block(self, tag: str) -> str:
        """The body of a `NAME @=tag` value."""
        first, body = self.number, []
        while (line := self.logical()) not in (None, f"@{tag}"):
            body.append(line or "")
        self.number = first
        if line is None:
            raise self.error(f"the @={tag} block is never closed", f"End it with a line that holds only @{tag}.")
        return "\n".join(body)

    def error(self, cause: str, fix: str = "") -> SourceError:
        return SourceError(self.path, self.number, cause, fix)

    def placed(self, error: PoolError) -> SourceError:
        return error if isinstance(error, SourceError) else self.error(error.cause, error.fix)
