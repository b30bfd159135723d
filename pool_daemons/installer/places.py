"""Where an inventory's files mention each group, host and variable. Ansible reads the values; this only points."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import yaml

VARIABLE_DIRECTORIES = ("group_vars", "host_vars")
YAML_SUFFIXES = (".yml", ".yaml", ".json")
NOT_INVENTORIES = ("~", ".bak", ".cfg", ".md", ".orig", ".pyc", ".retry", ".rst", ".swp", ".txt")
STRUCTURE = ("hosts", "children", "vars")
INI_SETTING = re.compile(r"""([\w.]+)\s*=\s*("[^"]*"|'[^']*'|\S*)""")


class Mention(NamedTuple):
    keys: tuple[str, ...]  # from the outermost group or host down to the name that stands here
    path: str
    line: int
    column: int
    plain_value: str = ""  # empty for a mapping, a list, or text from a vault


class Places:
    def __init__(self, sources: Iterable[str]) -> None:
        self.sources = [Path(source) for source in sources]
        self.syntax_errors: list[tuple[Mention, str]] = []
        self.variable_files: dict[Path, tuple[str, str]] = {}  # each with its directory's name, and its group or host
        self.by_name: dict[str, list[Mention]] = defaultdict(list)
        self._by_owner: dict[tuple[str, ...], Mention] = {}
        for source in self.sources:
            for mention in self._read_source(source):
                self.by_name[mention.keys[-1]].append(mention)
                for length in 1, 2, 3:
                    self._by_owner[mention.keys[-length:]] = mention

    def find(self, keys: list[str], owners: list[str]) -> Mention:
        """Where the first of `owners` that has `keys` sets them. Failing that, the nearest place that is known."""
        for length in range(len(keys), 0, -1):
            for start in [*((owner,) for owner in owners), ()]:
                if found := self._by_owner.get((*start, *keys[:length])):
                    return found
        named = next((self.by_name[owner][0] for owner in owners[:1] if owner in self.by_name), None)
        return named or self.top

    @property
    def top(self) -> Mention:
        files = [path for source in self.sources for path in _inventory_files(source)]
        return Mention((), str([*files, *self.sources, "inventory"][0]), 1, 1)

    def _read_source(self, source: Path) -> Iterator[Mention]:
        for path in _inventory_files(source):
            yield from self._read_file(path, ())
        for name in VARIABLE_DIRECTORIES:
            directory = (source if source.is_dir() else source.parent) / name
            for path in _files_under(directory):
                if path.suffix in YAML_SUFFIXES or not path.suffix:
                    entry, *below = path.relative_to(directory).parts
                    owner = entry if below else entry.removesuffix(path.suffix)
                    self.variable_files[path] = name, owner
                    yield from self._read_file(path, (owner,))

    def _read_file(self, path: Path, keys: tuple[str, ...]) -> Iterator[Mention]:
        text = path.read_text(encoding="utf-8-sig", errors="replace")
        must_be_yaml = bool(keys) or path.suffix.lower() in YAML_SUFFIXES
        try:
            document = yaml.compose(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
        except yaml.YAMLError as error:
            document = None
            if must_be_yaml and isinstance(error, yaml.MarkedYAMLError) and (mark := error.problem_mark):
                place = Mention(keys, str(path), mark.line + 1, mark.column + 1)
                self.syntax_errors.append((place, str(error.problem)))
        if isinstance(document, yaml.MappingNode):
            yield from _in_yaml(document, keys, str(path), set())
        elif not must_be_yaml:
            yield from _in_ini(text, str(path))


def _inventory_files(source: Path) -> list[Path]:
    if not source.is_dir():
        return [source] if source.is_file() else []
    return [path for path in _files_under(source) if path.relative_to(source).parts[0] not in VARIABLE_DIRECTORIES]


def _files_under(directory: Path) -> list[Path]:
    return [
        path
        for path in sorted(directory.glob("**/*"))
        if path.is_file()
        and not path.name.endswith(NOT_INVENTORIES)
        and not any(part.startswith(".") for part in path.relative_to(directory).parts)
    ]


def _in_yaml(node: yaml.MappingNode, keys: tuple[str, ...], path: str, seen: set[int]) -> Iterator[Mention]:
    if id(node) in seen:  # an alias, which could multiply the work or lead in a circle
        return
    seen.add(id(node))
    for key, value in node.value:
        inner = keys if key.value in STRUCTURE else (*keys, str(key.value))
        if inner is not keys:
            is_plain = isinstance(value, yaml.ScalarNode) and value.tag != "!vault"
            start = key.start_mark
            yield Mention(inner, path, start.line + 1, start.column + 1, value.value if is_plain else "")
        if isinstance(value, yaml.MappingNode):
            yield from _in_yaml(value, inner, path, seen)


def _in_ini(text: str, path: str) -> Iterator[Mention]:
    group, kind = "ungrouped", ""
    for number, line in enumerate(text.splitlines(), 1):
        word = re.search(r"\S+", line)
        if not word or word[0].startswith(("#", ";")):
            continue
        if heading := re.match(r"\s*\[([^:\]\s]+):?(\w*)\]", line):
            group, kind = heading.groups()
            if kind != "vars":
                yield Mention((group,), path, number, heading.start(1) + 1)
            continue
        keys = (group,) if kind == "vars" else (group, word[0])
        if kind != "vars":
            yield Mention(keys, path, number, word.start() + 1)
        for setting in list(INI_SETTING.finditer(line.partition(" #")[0]))[: 1 if kind == "vars" else None]:
            yield Mention((*keys, setting[1]), path, number, setting.start() + 1, setting[2].strip("\"'"))
