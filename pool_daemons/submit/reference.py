"""Writes the reference page of submit commands: `python -m pool_daemons.submit.reference`."""

from pool_daemons.submit.commands import CLOUD_PREFIXES, GROUPS, Command

INTRODUCTION = """\
# Submit commands

<!-- Made by: python -m pool_daemons.submit.reference > docs/reference/submit-commands.md -->

Names are read in any letter case. [Submit files](../submit-files.md) explains the language.
"""
NOT_IMPLEMENTED = """
## Not implemented

`condor_submit` names each of these in a warning, and the daemons do not act on them.
"""


def row(command: Command) -> str:
    others = ", ".join(f"`{spelling}`" for spelling in command.spellings[1:])
    attribute = f"`{command.attribute}`" if command.attribute else ""
    return f"| `{command.name}` | {command.summary} | {attribute} | {others} |"


def page() -> str:
    lines, missing = [INTRODUCTION.rstrip()], []
    for title, commands in GROUPS.items():
        if rows := [row(command) for command in commands if command.summary]:
            header = ["| command | meaning | job attribute | other spellings |", "| --- | --- | --- | --- |"]
            lines += ["", f"## {title}", "", *header, *rows]
        if names := [f"`{command.name}`" for command in commands if not command.summary]:
            missing.append(f"- {title}: {', '.join(names)}")
    missing.append(f"- Cloud services: {', '.join(f'`{prefix}*`' for prefix in CLOUD_PREFIXES)}")
    return "\n".join([*lines, NOT_IMPLEMENTED, *missing, ""])


if __name__ == "__main__":
    print(page(), end="")
