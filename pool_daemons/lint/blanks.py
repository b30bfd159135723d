"""No-break spaces, which come with text that is copied from a web page. They look like blanks, and are not."""

import re

ODD = "\u00a0\u2007\u202f\u200b"
ODD_BLANK = re.compile(f"[{ODD}]")
# At either end of a line, beside a name or its equals sign, or after the first word. Elsewhere it may be data.
OUT_OF_PLACE = re.compile(rf"^[ \t]*[+\w.-]*[ \t]*(=[ \t]*)?[{ODD}]|^[^#]*[{ODD}][ \t]*$")


def with_plain_blanks(line: str) -> str:
    """The line as it was meant, which is as long. Text in double quotes is left alone."""
    if line.isascii() or not OUT_OF_PLACE.match(line):
        return line
    pieces = line.split('"')
    pieces[::2] = [ODD_BLANK.sub(" ", piece) for piece in pieces[::2]]
    return '"'.join(pieces)
