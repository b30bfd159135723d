"""The output options that all listings share: -long, -json, -xml, -af and -format."""

from __future__ import annotations

import sys

from pool_daemons.commands import cells
from pool_daemons.commands.cli import Flag
from pool_daemons.commands.table import aligned_rows, print_lines
from pool_daemons.errors import PoolError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

    from pool_daemons.classad import WireValue
    from pool_daemons.commands.cli import Arguments, Given
    from pool_daemons.commands.listing import Listing, Row

FLAGS = [
    Flag("l|ong", "", "print whole ads; -long:new, -long:json and -long:xml choose the form"),
    Flag("j|son", "", "print whole ads as a JSON array"),
    Flag("jsonl", "", "print whole ads as JSON, one a line"),
    Flag("x|ml", "", "print whole ads as XML"),
    Flag("at|tributes", "A,B,...", "with those, print only these attributes"),
    Flag(
        "af au|toformat",
        "EXPR...",
        "print these values; after a colon: j job id, h headings, l labels, V quotes, r unevaluated, "
        "t tabs, `,` commas, n a line each, g a gap between ads",
    ),
    Flag("f|ormat", "FORMAT EXPR", "print a value with a printf format; may be repeated"),
    Flag("w|ide", "", "do not cut lines to the terminal's width; -wide:N cuts them to N"),
]
AD_FORMS = ("json", "jsonl", "xml", "long")


class Field:
    """One printed value, made from the next `len(columns)` values of a row."""

    columns: list[str]
    heading = ""

    def texts(self, *values: Sequence[WireValue]) -> list[str]:
        raise NotImplementedError


class JobId(Field):
    heading = "ID"

    def __init__(self) -> None:
        self.columns = ["ClusterId", "ProcId"]

    def texts(self, *values: Sequence[WireValue]) -> list[str]:
        return [f"{cells.plain(cluster)}.{cells.plain(proc)}" for cluster, proc in zip(*values, strict=True)]


class Evaluated(Field):
    def __init__(self, expression: str, quoted: bool) -> None:
        self.columns = [expression]
        self.heading = expression
        self.quoted = quoted

    def texts(self, *values: Sequence[WireValue]) -> list[str]:
        return [cells.plain(value, self.quoted) for value in values[0]]


class Unevaluated(Field):
    def __init__(self, expression: str) -> None:
        from pool_daemons.classad import Expr, is_name, parse, unparse

        self.heading = expression
        parsed = parse(expression, old=True)
        is_attribute = is_name(expression) and isinstance(parsed, Expr) and parsed.references
        self.columns = [f"unparse({expression})" if is_attribute else "0"]
        self.fixed = "" if is_attribute else unparse(parsed, old=True)

    def texts(self, *values: Sequence[WireValue]) -> list[str]:
        return [self.fixed or cells.plain((cells.plain(value) or "undefined",), quoted=True) for value in values[0]]


def is_custom(arguments: Arguments) -> bool:
    return any(name in arguments for name in (*AD_FORMS, "af", "format"))


def show(arguments: Arguments, listings: list[Listing], empty_array: bool = False) -> None:
    """With `empty_array`, JSON and XML are printed even if there are no ads."""
    form = next((name for name in AD_FORMS if name in arguments), "")
    if not form:
        show_values([given for given in arguments if given.name in ("af", "format")], listings)
        return
    from pool_daemons.commands import ad_forms

    if form == "long":
        form = next(given.modifier for given in arguments if given.name == "long") or form
    names = " ".join(arguments.values("attributes") + arguments.values("af")).replace(",", " ").split()
    ad_forms.show(form, (ad for listing in listings for ad in listing.ads(names or None)), empty_array)


def fields_of(option: Given) -> list[Field]:
    if option.name == "format":
        from pool_daemons.commands.printf import Formatted

        return [Formatted(*option.values)]
    if not option.values:
        raise PoolError("-autoformat needs at least one attribute", "Write, for example, -af Owner JobStatus.")
    modifiers = option.modifier
    fields: list[Field] = [
        Unevaluated(text) if "r" in modifiers else Evaluated(text, "V" in modifiers) for text in option.values
    ]
    return [JobId(), *fields] if "j" in modifiers else fields


def text_chunks(fields: list[Field], listings: list[Listing], escape: bool) -> Iterator[list[list[str]]]:
    """For each chunk of rows, the texts of each field."""
    for listing in listings:
        rows: Sequence[Row]
        for rows in filter(None, listing.rows([column for field in fields for column in field.columns])):
            series = zip(*rows, strict=True)
            texts = [field.texts(*[next(series) for _ in field.columns]) for field in fields]
            yield [
                list(map(cells.printable, column)) if escape and field.heading else column
                for field, column in zip(fields, texts, strict=True)
            ]


def show_values(options: list[Given], listings: list[Listing]) -> None:
    fields = [field for option in options for field in fields_of(option)]
    modifiers = "".join(option.modifier for option in options)
    between = ("\n" if "n" in modifiers else "," if "," in modifiers else "") + (
        "" if "g" in modifiers else "\t" if "t" in modifiers else " "
    )
    if "h" in modifiers:
        rows = [row for texts in text_chunks(fields, listings, escape=True) for row in zip(*texts, strict=True)]
        print_lines(aligned_rows([(field.heading, -1) for field in fields], rows, between) if rows else [])
        return
    labels = [f"{field.heading} = " if "l" in modifiers and field.heading else "" for field in fields]
    template = "".join(label.replace("%", "%%") + "%s\0" for label in labels).removesuffix("\0")
    if any(field.heading for field in fields):
        template = ("\n" if "g" in modifiers else "") + template.replace("\0", between) + "\n"
    template = template.replace("\0", "")
    # Scripts need values exactly as they are; only a terminal needs protecting.
    for texts in text_chunks(fields, listings, escape=sys.stdout.isatty()):
        sys.stdout.write("".join(map(template.__mod__, zip(*texts, strict=True))))
