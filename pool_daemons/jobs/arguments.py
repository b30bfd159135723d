"""Word lists as job ads hold them in Arguments and Environment: single quotes group, and a doubled one is literal."""

from __future__ import annotations

from pool_daemons.errors import PoolError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pool_daemons.config import Config

BLANKS = " \t\r\n"


def split_arguments(text: str) -> list[str]:
    pieces = text.split("'")
    if len(pieces) % 2 == 0:
        raise PoolError(f"a single quote is never closed in: {text}", "Close it, or write '' inside quotes for one.")
    words: list[list[str]] = []
    in_word = False
    for index, piece in enumerate(pieces):
        if index % 2:
            if not in_word:
                words.append([])
            words[-1].append("'" + piece if index > 1 and not pieces[index - 1] else piece)
            in_word = True
        elif piece:
            for position, part in enumerate(_split_at_blanks(piece)):
                if part and (position or not in_word):
                    words.append([part])
                elif part:
                    words[-1].append(part)
            in_word = piece[-1] not in BLANKS
    return ["".join(word) for word in words]


def split_plain(text: str) -> list[str]:
    """The words of the old syntax, as held in Args, which has no quoting."""
    return [word for word in _split_at_blanks(text) if word]


def join_arguments(words: list[str]) -> str:
    return " ".join(_quoted(word) for word in words)


def _split_at_blanks(text: str) -> list[str]:
    # Not str.split(), which also splits at Unicode's other spaces.
    return text.replace("\t", " ").replace("\r", " ").replace("\n", " ").split(" ")


def _quoted(word: str) -> str:
    if word and not any(special in word for special in BLANKS + "'"):
        return word
    return "'" + word.replace("'", "''") + "'"


def knob_words(config: Config, knob: str, separator: str = "") -> list[str]:
    """In double quotes, single quotes group words, as in a submit file. Without them nothing does."""
    text = config.text(knob)
    if len(text) < 2 or not text[0] == text[-1] == '"':
        return list(filter(None, text.split(separator))) if separator else split_plain(text)
    try:
        return split_arguments(text[1:-1].replace('""', '"'))
    except PoolError as error:
        raise config.error(knob, f"{knob}: {error.cause}", error.fix) from None
