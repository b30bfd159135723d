"""A series of whole ads as text."""

from __future__ import annotations

import sys

from pool_daemons.classad import ERROR, UNDEFINED, json_form, long_form, unparse
from pool_daemons.classad.forms import by_name, value_tree
from pool_daemons.classad.unparser import NEW
from pool_daemons.commands.cells import printable
from pool_daemons.errors import PoolError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

    from pool_daemons.classad import Ad
    from pool_daemons.classad.tree import Tree

XML_START = '<?xml version="1.0"?>\n<!DOCTYPE classads SYSTEM "classads.dtd">\n<classads>\n'
XML_ESCAPES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;"})


def xml_value(tree: Tree) -> str:
    if tree[0] == "list":
        return f"<l>{''.join(map(xml_value, tree[1]))}</l>"
    if tree[0] == "ad":
        return f"<c>{''.join(map(xml_attribute, tree[1], tree[2]))}</c>"
    value = tree[1] if tree[0] == "literal" else None
    if isinstance(value, bool):
        return f'<b v="{"t" if value else "f"}"/>'
    if isinstance(value, (int, float)):
        return f"<i>{value}</i>" if isinstance(value, int) else f"<r>{value:.15E}</r>"
    if isinstance(value, str):
        return f"<s>{xml_text(value)}</s>"
    return "<un/>" if value is UNDEFINED else "<er/>" if value is ERROR else f"<e>{xml_text(NEW.text(tree))}</e>"


def xml_attribute(name: str, tree: Tree) -> str:
    return f'<a n="{xml_text(name)}">{xml_value(tree)}</a>'


def xml_text(text: str) -> str:
    return printable(text).translate(XML_ESCAPES)  # XML cannot hold control characters


def xml_ad(ad: Ad) -> str:
    lines = [f"    {xml_attribute(name, value_tree(stored))}\n" for name, stored in by_name(ad.items())]
    return f"<c>\n{''.join(lines)}</c>\n"


def json_line(ad: Ad) -> str:
    return "".join(line.lstrip() for line in json_form(ad.items()).split("\n")) + "\n"


def long_ad(ad: Ad) -> str:
    if sys.stdout.isatty():
        return "".join(printable(long_form([item])[:-1]) + "\n" for item in by_name(ad.items())) + "\n"
    return long_form(ad.items()) + "\n"


# How to write one ad, and what goes before, between and after the ads.
FORMS: dict[str, tuple[Callable[[Ad], str], str, str, str]] = {
    "long": (long_ad, "", "", ""),
    "json": (lambda ad: json_form(ad.items()) + "\n", "[\n", ",\n", "]\n"),
    "jsonl": (json_line, "", "", ""),
    "new": (lambda ad: unparse(ad) + "\n", "{\n", ",\n", "}\n"),
    "xml": (xml_ad, XML_START, "", "</classads>\n"),
}


def show(form: str, ads: Iterable[Ad], empty_array: bool) -> None:
    if form not in FORMS:
        raise PoolError(f"-long:{form} is not a form", f"Choose from {', '.join(FORMS)}.")
    render, start, between, end = FORMS[form]
    started = False
    for ad in ads:
        sys.stdout.write((between if started else start) + render(ad))
        started = True
    if started or empty_array:
        sys.stdout.write(end if started else start + end)
