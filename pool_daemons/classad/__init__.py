"""The ClassAd language: parsing, evaluation, ads, and their text and wire forms.

Text becomes a tree (lexer, parser), and the tree becomes closures (compiler). The compiler and each family of
functions load on first use, because most commands only pass expressions along.
"""

from __future__ import annotations

from pool_daemons.classad.ad import Ad
from pool_daemons.classad.expr import Expr, Stored
from pool_daemons.classad.forms import embedded, json_form, long_form, parse_ads, to_stored, unparse
from pool_daemons.classad.lexer import ParseError, is_name
from pool_daemons.classad.parser import parse
from pool_daemons.classad.references import referenced_names
from pool_daemons.classad.runtime import EFFORT, Scope, TooCostly, evaluate
from pool_daemons.classad.values import ERROR, UNDEFINED, AbsTime, RelTime, Special, as_number, is_true
from pool_daemons.classad.wire import WireAd, WireValue, from_wire, to_wire

Value = bool | int | float | str | Special | list["Value"] | Ad | AbsTime | RelTime

__all__ = [
    "EFFORT",
    "ERROR",
    "UNDEFINED",
    "AbsTime",
    "Ad",
    "Expr",
    "ParseError",
    "RelTime",
    "Scope",
    "Special",
    "Stored",
    "TooCostly",
    "Value",
    "WireAd",
    "WireValue",
    "as_number",
    "embedded",
    "evaluate",
    "from_wire",
    "is_name",
    "is_true",
    "json_form",
    "long_form",
    "parse",
    "parse_ads",
    "referenced_names",
    "to_stored",
    "to_wire",
    "unparse",
]
