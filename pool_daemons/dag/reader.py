"""From statements to the graph. A file's nodes are defined first, so a line may name one that comes later."""

from __future__ import annotations

import os
from itertools import islice

from pool_daemons.config.lines import Reading, Remark
from pool_daemons.dag import dag_settings, node_settings
from pool_daemons.dag.checks import check_cycles
from pool_daemons.dag.graph import Dag, Link, Node
from pool_daemons.dag.statements import FORMS, NODE_KEYWORDS, SUBDAG_FIX, Sources, Words, first_word, within
from pool_daemons.errors import SourceError, did_you_mean

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from pool_daemons.dag.statements import Source, Statement

ALL_NODES = "ALL_NODES"
RESERVED = ("PARENT", "CHILD", ALL_NODES)
NOT_FOR_FINAL = ("PARENT", "RETRY", "ABORT-DAG-ON", "PRIORITY", "CATEGORY", "DONE")
NOT_IMPLEMENTED = {
    "SERVICE": "Submit that job by itself, and remove it in a FINAL node.",
    "PROVISIONER": "Make it a JOB, and a PARENT of the first nodes.",
    "CONNECT": "Join the splices with PARENT and CHILD.",
    "PIN_IN": "Join the splices with PARENT and CHILD.",
    "PIN_OUT": "Join the splices with PARENT and CHILD.",
    "DATA": "Move the data in a JOB or a SCRIPT.",
}
MAX_MENTIONS = 10_000_000
MAX_SUGGESTIONS = 20
MAX_NAMES_COMPARED = 2000  # suggesting a name among more would take seconds


def read_dag(
    paths: Sequence[str], directory: str, *, own_directories: bool = False, reading: Reading | None = None
) -> Dag:
    """Several files make one DAG. With `own_directories`, each file's relative paths start where that file is."""
    reading = reading or Reading()
    dag, sources = Dag(directory), Sources(directory, reading)
    for number, path in enumerate(paths):
        folder, file = os.path.split(path) if own_directories else ("", path)
        Scope(dag, sources.read(file, folder), f"{number}." if len(paths) > 1 else "", reading).build()
    try:
        check_cycles(dag)
    except SourceError as error:
        reading.fail(Remark("cycle", error))
    if not dag.nodes:
        dag.warnings.append(f"{paths[0]} defines no nodes")
    return dag


class Splice:
    def __init__(self, source: Statement, nodes: list[Node]) -> None:
        self.source = source
        self.first = [node for node in nodes if not node.links_in]
        self.last = [node for node in nodes if not node.links_out]


class Scope:
    """One DAG file or splice, and the names that it defines."""

    def __init__(self, dag: Dag, source: Source, prefix: str, reading: Reading) -> None:
        self.dag = dag
        self.reading = reading
        self.source = source
        self.prefix = prefix
        self.names: dict[str, Node | Splice] = {}
        self.descriptions: dict[str, Statement] = {}
        self.own: list[Node] = []  # what ALL_NODES means
        self.spliced: list[Node] = []
        self.refused: set[str] = set()  # names whose definitions were wrong; only the linter reads on after one
        self.suggestions_left = MAX_SUGGESTIONS

    def build(self) -> list[Node]:
        others = []
        for statement in self.source.statements:
            if statement.keyword == "SUBMIT-DESCRIPTION":
                self._attempt(self._describe, statement)
        for statement in self.source.statements:
            if statement.keyword in NODE_KEYWORDS:
                self._attempt(self._define, statement)
            elif statement.splice:
                self._attempt(self._splice, statement)
            elif statement.keyword not in FORMS and statement.keyword not in dag_settings.SETTINGS:
                self._attempt(refuse, statement)
            elif statement.keyword != "SUBMIT-DESCRIPTION":
                others.append(statement)
        for statement in others:
            try:
                self._apply(statement)
            except SourceError as error:
                self._fail(error)
        return self.own + self.spliced

    def _fail(self, error: SourceError) -> None:
        if self.dag.mentions > MAX_MENTIONS:  # not even the linter reads on
            raise error
        self.reading.fail(error)

    def _attempt(self, define: Callable[[Statement], None], statement: Statement) -> None:
        try:
            define(statement)
        except SourceError as error:
            self._fail(error)
            self.refused.add(first_word(statement.text.removeprefix("EXTERNAL").lstrip())[0])

    def _describe(self, statement: Statement) -> None:
        words = Words(statement)
        name = words.take("a name")
        if statement.body is None:
            raise statement.malformed("the description is missing")
        words.take("{")
        words.finish()
        if name in self.descriptions:
            raise defined_twice(name, statement, self.descriptions[name])
        self.descriptions[name] = statement

    def _new_name(self, words: Words) -> str:
        name, statement = words.take("a name"), words.statement
        if name.upper() in RESERVED or "+" in name or " " in name or "\t" in name:
            fix = f"A name holds no + or blank, and is none of {', '.join(RESERVED)}."
            raise statement.error(f"{name[:200]!r} cannot be a name", fix)
        if name in self.names:
            raise defined_twice(name, statement, self.names[name].source)
        return name

    def _define(self, statement: Statement) -> None:
        words = Words(statement)
        is_subdag = statement.keyword == "SUBDAG" and bool(words.choice("EXTERNAL"))
        name = self._new_name(words)
        node = Node(self.prefix + name, words.take("a file"), self.source.directory, statement)
        node.is_subdag = is_subdag
        if statement.body is not None:
            node.file, node.inline = name, statement
        elif not is_subdag:
            node.inline = self.descriptions.get(node.file)
        while option := words.option("DIR", "NOOP", "NOOP" if statement.keyword == "FINAL" else "DONE"):
            if option == "DIR":
                node.directory = within(self.source.directory, words.take("a directory"))
            node.noop |= option == "NOOP"
            node.done |= option == "DONE"
        words.finish()
        self.names[name] = self.dag.nodes[node.name] = node
        if statement.keyword != "FINAL":
            self.own.append(node)
        elif self.prefix.endswith("+"):
            raise statement.error("a splice cannot have a FINAL node", "Use SUBDAG EXTERNAL in place of SPLICE.")
        elif self.dag.final:
            raise statement.error(f"{self.dag.final.name} is already the FINAL node", "A DAG has only one.")
        else:
            self.dag.final = node

    def _splice(self, statement: Statement) -> None:
        assert statement.splice
        name = self._new_name(Words(statement))
        nodes = Scope(self.dag, statement.splice, f"{self.prefix}{name}+", self.reading).build()
        self.names[name] = Splice(statement, nodes)
        self.spliced += nodes

    def _apply(self, statement: Statement) -> None:
        keyword = statement.keyword
        if keyword == "PARENT":
            self._link(statement)
        elif keyword in dag_settings.SETTINGS:
            dag_settings.SETTINGS[keyword](self.dag, statement, self.source.directory)
        elif keyword == "MAXJOBS":
            words = Words(statement)
            category = self._category(words)
            self.dag.category_limits[category] = words.integer("the limit", 1)
            words.finish()
        else:
            name, change = node_settings.SETTINGS.get(keyword, self._categorise)(statement)
            is_all = name.upper() == ALL_NODES
            for node in self._counted(self.own, statement) if is_all else [self._node(name, statement)]:
                change(node)

    def _counted(self, nodes: list[Node], statement: Statement) -> list[Node]:
        """Nodes that one word stands for. Many such words over many nodes would cost their product."""
        self.dag.mentions += len(nodes)
        if self.dag.mentions > MAX_MENTIONS:
            cause = f"ALL_NODES and the names of splices stand for over {MAX_MENTIONS:,} nodes in all"
            raise statement.error(cause, SUBDAG_FIX)
        return nodes

    def _category(self, words: Words) -> str:
        """A name that starts with + is the same category in every splice."""
        name = words.take("a category")
        return name if name.startswith("+") else self.prefix + name

    def _categorise(self, statement: Statement) -> node_settings.Setting:
        words = Words(statement)
        return node_settings.setting(words, words.take("a node"), category=self._category(words))

    def _node(self, name: str, statement: Statement) -> Node:
        found = self.names.get(name)
        if found is None:
            if name.startswith("#"):
                raise statement.malformed("a comment cannot follow a statement")
            self.suggestions_left -= 1
            compared = list(islice(self.names, MAX_NAMES_COMPARED)) if self.suggestions_left >= 0 else []
            fix = did_you_mean(name[:200], compared) or "Define it with a JOB line."
            if isinstance(self.names.get(name.partition("+")[0]), Splice):
                fix = "A splice's nodes can be named only in its own file."
            topic = "no node" if self.source.is_whole and name not in self.refused else "consequence"
            raise Remark(topic, statement.error(f"there is no node named {name[:200]}", fix))
        if isinstance(found, Splice):
            fix = "Put the line in the splice's file, or use SUBDAG EXTERNAL in place of SPLICE."
            raise statement.error(f"{statement.keyword} does not apply to the splice {name}", fix)
        if found is self.dag.final and statement.keyword in NOT_FOR_FINAL:
            cause = f"{statement.keyword} does not apply to the FINAL node {name}"
            raise statement.error(cause, "It runs once, after all the others.")
        return found

    def _link(self, statement: Statement) -> None:
        words = Words(statement).rest()
        split = next((index for index, word in enumerate(words) if word.upper() == "CHILD"), 0)
        if not 0 < split < len(words) - 1:
            raise statement.malformed("PARENT needs at least one parent, the word CHILD, and at least one child")
        parents = self._ends(words[:split], statement, last=True)
        link = Link(parents, self._ends(words[split + 1 :], statement, last=False), statement)
        if not link.parents:
            return
        self.dag.links.append(link)
        for node in link.parents:
            node.links_out.append(link)
        for node in link.children:
            node.links_in.append(link)

    def _ends(self, names: list[str], statement: Statement, *, last: bool) -> list[Node]:
        nodes = []
        for name in dict.fromkeys(names):
            splice = self.names.get(name)
            if not isinstance(splice, Splice):
                try:
                    nodes.append(self._node(name, statement))
                except SourceError as error:
                    self.reading.fail(error)
            elif not splice.first and not splice.last:
                raise statement.error(f"the splice {name} has no node to start or end with", "Give it a NOOP node.")
            else:
                nodes += self._counted(splice.last if last else splice.first, statement)
        return nodes


def defined_twice(name: str, statement: Statement, earlier: Statement) -> SourceError:
    cause = f"{name} is already defined in {earlier.path}, line {earlier.line}"
    return Remark("twice", statement.error(cause, "Rename one of them."))


def refuse(statement: Statement) -> None:
    keyword = statement.keyword[:200]
    if keyword in NOT_IMPLEMENTED:
        topic = "retired" if keyword == "DATA" else "not here"
        raise Remark(topic, statement.error(f"{keyword} is not implemented", NOT_IMPLEMENTED[keyword]))
    if "=" in keyword or statement.text.startswith("="):
        fix = "If this is a submit file, give it to condor_submit, or name it in a JOB line."
    elif "\xa0" in keyword:
        fix = "Replace the no-break spaces with plain ones."
    elif keyword == "CHILD":
        fix = "Write PARENT and CHILD on one line, or end the line above with \\."
    else:
        fix = did_you_mean(keyword, list(FORMS)) or f"The keywords are {', '.join(FORMS)}; a comment starts with #."
    raise statement.error(f"{keyword!r} is not a DAG keyword", fix)
