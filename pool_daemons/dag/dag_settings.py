"""Statements about the whole DAG. Each takes the DAG, the statement, and where its relative paths start."""

from __future__ import annotations

import os

from pool_daemons.classad import ParseError, is_name, parse
from pool_daemons.dag.graph import Picture
from pool_daemons.dag.statements import Words, first_word

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pool_daemons.dag.graph import Dag
    from pool_daemons.dag.statements import Statement

STATUS_SECONDS = 60


def config(dag: Dag, statement: Statement, directory: str) -> None:
    words = Words(statement)
    file = os.path.join(directory, words.take("a file"))
    words.finish()
    if dag.config_file and os.path.normpath(dag.locate(dag.config_file)) != os.path.normpath(dag.locate(file)):
        raise statement.error(f"the DAG already has the configuration {dag.config_file}", "Merge the two files.")
    dag.config_file = file


def dot(dag: Dag, statement: Statement, directory: str) -> None:
    words = Words(statement)
    picture = dag.picture = Picture(os.path.join(directory, words.take("a file")))
    while option := words.option("UPDATE", "DONT-UPDATE", "OVERWRITE", "DONT-OVERWRITE", "INCLUDE"):
        if option == "INCLUDE":
            picture.header = os.path.join(directory, words.take("a file to include"))
        elif option.endswith("UPDATE"):
            picture.update = option == "UPDATE"
        else:
            picture.overwrite = option == "OVERWRITE"
    words.finish()


def status_file(dag: Dag, statement: Statement, directory: str) -> None:
    words = Words(statement)
    dag.status_file = os.path.join(directory, words.take("a file"))
    words.option("ALWAYS-UPDATE")
    dag.status_seconds = words.integer("the number of seconds", 0) if words.left else STATUS_SECONDS
    words.option("ALWAYS-UPDATE")
    words.finish()


def job_attribute(dag: Dag, statement: Statement, directory: str) -> None:
    name, _, value = (part.strip() for part in statement.text.partition("="))
    if not (is_name(name) and value):
        raise statement.malformed("SET_JOB_ATTR needs a name and a value")
    try:
        if "$" not in value:
            parse(value, old=True)
    except ParseError as error:
        raise statement.error(f"{value[:200]} is not an expression: {error.cause}", "Put text in quotes.") from None
    dag.job_attributes.append(f"{name} = {value}")


def environment(dag: Dag, statement: Statement, directory: str) -> None:
    text = first_word(statement.text)[1]
    if Words(statement).choice("GET", "SET") == "GET":
        dag.copied_variables += text.replace(",", " ").split()
        return
    entries = environment_entries(text)
    if not entries or not all(entry.find("=") > 0 for entry in entries):
        raise statement.malformed("ENV SET needs NAME=VALUE pairs")
    dag.set_variables += entries


def environment_entries(text: str) -> list[str]:
    """The pairs of `A=1;B=2`. A leading `|` makes that the separator."""
    entries = text.split("|" if text.startswith("|") else ";")
    return [stripped for entry in entries if (stripped := entry.lstrip(" \t"))]


def reject(dag: Dag, statement: Statement, directory: str) -> None:
    raise statement.error("this file is marked REJECT", "Delete the line to run it.")


def unwritten_file(dag: Dag, statement: Statement, directory: str) -> None:
    dag.unheeded.append(statement.error(f"{statement.keyword} is not implemented, so no such file is written"))
    dag.warnings.append(str(dag.unheeded[-1]))


SETTINGS = {
    "CONFIG": config,
    "DOT": dot,
    "NODE_STATUS_FILE": status_file,
    "SET_JOB_ATTR": job_attribute,
    "ENV": environment,
    "REJECT": reject,
    "JOBSTATE_LOG": unwritten_file,
    "SAVE_POINT_FILE": unwritten_file,
}
