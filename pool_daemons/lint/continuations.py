"""Values that run on to the next line without a backslash.

They are mended before the parsers see the text, so that one slip is reported once and hides no other.
"""

import re

from pool_daemons.config.lines import BLANKS

ASSIGNMENT = re.compile(r"[+-]?[\w.$()]+\s*@?=(?![=?!])")
STATEMENT = re.compile(
    rf"{ASSIGNMENT.pattern}|(if|elif|else|endif|queue|@?use|@?include|error|warning)\b(?!\s*[=<>(])|#", re.I
)
UNFINISHED = re.compile(r"(&&|\|\||[=<>!?]=|[,(?]|\s[-+*/:<>])$")
CARRIES_ON = re.compile(r"&&|\|\||[)?,]|[-+*]\s")
LIST_OPENS = re.compile(r"queue\b[^(]*\((?!.*\)$)", re.IGNORECASE)
BLOCK_OPENS = re.compile(r"[^=]*@=\s*(\S+)$")


def broken_lines(lines: list[str]) -> list[int]:
    """The indexes of the lines that lack their backslash."""
    broken: list[int] = []
    closer, previous = "", ""  # `previous` is the line above, if it is part of a value
    for index, written in enumerate(lines):
        line = written.strip(BLANKS)
        if closer:
            closer = "" if line.startswith(closer) else closer
        elif previous.endswith("\\"):
            previous = line
        elif (
            previous
            and line
            and not STATEMENT.match(line)
            and (UNFINISHED.search(previous[-4:]) or CARRIES_ON.match(line))
        ):
            broken.append(index - 1)
            previous = line
        elif "@=" in line and line[0] != "#" and (block := BLOCK_OPENS.match(line)):
            closer, previous = f"@{block[1]}", ""
        elif LIST_OPENS.match(line):
            closer, previous = ")", ""
        else:
            previous = line if ASSIGNMENT.match(line) and (line.endswith("\\") or " #" not in line) else ""
    return broken
