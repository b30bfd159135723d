"""Rich rules in firewalld. It is never reloaded, as that would drop rules that exist only at run time."""

from __future__ import annotations

import re

from .openings import Opening

# Rich rules carry no comment, so this priority marks ours. It also lets the administrator's rules decide first.
PRIORITY = 9618


def rule(opening: Opening) -> str:
    return (
        f'rule priority="{PRIORITY}" family="ipv4" source address="{opening.source}" '
        f'port port="{opening.ports()}" protocol="tcp" accept'
    )


def commands(openings: set[Opening], default_zone: str, runtime: str, permanent: str) -> list[list[str]]:
    """`runtime` and `permanent` are from `firewall-cmd [--permanent] --list-all-zones`."""
    now, saved = _zones(runtime), _zones(permanent)
    in_use = {default_zone, *(name for name, text in [*now.items(), *saved.items()] if _is_bound(text))}
    planned = []
    for zones, scope in ((now, []), (saved, ["--permanent"])):
        for name, text in zones.items():
            present = set(re.findall(rf'rule priority="{PRIORITY}" family="ipv4" source .* accept', text))
            # A zone that is idle now may be in use at the next boot, so its rules are kept up to date too.
            rules = set(map(rule, openings)) if name in in_use or present else set()
            for option, chosen in (("--add-rich-rule", rules - present), ("--remove-rich-rule", present - rules)):
                if chosen:
                    arguments = [f"{option}={text}" for text in sorted(chosen)]
                    planned.append(["firewall-cmd", *scope, f"--zone={name}", *arguments])
    return planned


def _zones(listing: str) -> dict[str, str]:
    return {block.split()[0]: block for block in re.split(r"\n(?=\S)", listing) if block.strip()}


def _is_bound(zone: str) -> bool:
    return re.search(r"^ +(interfaces|sources): *\S", zone, re.MULTILINE) is not None
