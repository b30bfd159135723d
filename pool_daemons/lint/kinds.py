"""Telling what kind of file this is, by its content and then by its name, and finding the files in a directory."""

import os
import re
from collections import Counter
from collections.abc import Iterator

from pool_daemons.dag.statements import FORMS
from pool_daemons.lint import names
from pool_daemons.submit.commands import BY_SPELLING

CONFIG, SUBMIT, DAG, INVENTORY = KINDS = ("config", "submit", "dag", "inventory")
OPENING_CHARACTERS = 1 << 15
BY_NAME = {
    CONFIG: re.compile(r"(.*/)?condor_config[^/]*|.*condor/config\.d/[^/]+"),
    DAG: re.compile(r".*\.dag"),
    SUBMIT: re.compile(r".*\.(sub|submit|condor|jdl)"),
}
INVENTORY_GROUP = re.compile(r"^(\[|[ \t]*)(manager|submit|execute)(\]|:children\]|:)\s*(\{.*|#.*)?$", re.MULTILINE)
INVENTORY_NAME = re.compile(r"(hosts|inventory)(\.(ya?ml|ini))?")
ASSIGNMENT = re.compile(r"(\+?[\w.]+)\s*@?=")
QUEUE = re.compile(r"queue(\s*$|\s+[\w$(])", re.IGNORECASE)
DIRECTIVE = re.compile(r"(if|elif|else|endif|@?include|error|warning)\b", re.IGNORECASE)
TEMPLATE = re.compile(r"@?use\s+(role|feature|policy|security)\s*:", re.IGNORECASE)
# In a directory: programs, prose, templates, backups, and what jobs and DAGs write.
PASSED_OVER = re.compile(
    r".*(\.(py|pl|rb|c|h|cc|cpp|js|java|go|mk|md|rst|html|tex|json|jsonl|toml|j2|jinja2?|erb|in|tmpl|template|orig|bak|old"
    r"|rpmsave|rpmnew|dpkg-\w+|out|err|log|ad|ads|condor\.sub|rescue\d+)|~)|Makefile|Dockerfile"
)
PASSED_DIRECTORIES = ("node_modules", "__pycache__", "site-packages")


def kind_of(path: str, *, sure: bool) -> str:
    """Empty if it is none of ours. With `sure`, a slight likeness is not enough. Raises OSError."""
    with open(path, encoding="utf-8-sig", errors="surrogateescape") as file:
        text = file.read(OPENING_CHARACTERS)
    lowered = os.path.abspath(path).lower()
    named = next((kind for kind, pattern in BY_NAME.items() if pattern.fullmatch(lowered)), "")
    if "\0" in text:
        return "" if sure else named
    if text.startswith("#!") and "condor_submit" not in text.partition("\n")[0]:
        return ""  # batch scripts for other systems are called .sub too
    if is_inventory(lowered, text, sure):
        return INVENTORY
    votes = count_votes(text)
    best = max((SUBMIT, CONFIG, DAG), key=lambda kind: (votes[kind], kind == named))
    if named and (votes[named] * 2 >= votes[best]) and (votes[named] or not sure or not votes["other"]):
        return named
    if not sure:
        return best if votes[best] else CONFIG if votes["setting"] > votes["other"] else ""
    has_essence = votes["essence " + best] and votes[best] + votes["setting"] >= 3 * votes["other"]
    return best if has_essence else ""


def is_inventory(path: str, text: str, sure: bool) -> bool:
    name = os.path.basename(path)
    groups = {found[2] for found in INVENTORY_GROUP.finditer(text)}
    if groups and (
        re.search(r"^[ \t]*hosts:\s*(\{.*)?$", text, re.MULTILINE) or re.search(r"^\[\w+\]", text, re.MULTILINE)
    ):
        return not sure or len(groups) > 1 or "pool_" in text or bool(INVENTORY_NAME.fullmatch(name))
    return not sure and bool(INVENTORY_NAME.fullmatch(name) or (name.endswith((".yml", ".yaml")) and "all:" in text))


def count_votes(text: str) -> Counter[str]:
    """How many lines speak for each kind. An "essence" is a line that hardly any other kind of file has."""
    votes: Counter[str] = Counter()
    for line in re.sub(r"\\[ \t]*\n", " ", text).split("\n"):
        if not (line := line.strip()) or line[0] == "#":
            continue
        if assignment := ASSIGNMENT.match(line):
            key = assignment[1].lower()
            if key in BY_SPELLING or key[0] == "+":
                is_shared = assignment[1].isupper() and (key in names.upstream_knobs().plain)
                votes[CONFIG if is_shared else SUBMIT] += 1
                votes["essence submit"] += key in ("executable", "universe")
            elif not votes["essence submit"] and (names.is_upstream(key) or names.is_ours(key)):
                votes[CONFIG] += 1
                votes["essence config"] += "_" in key or key == "start"
            else:
                votes["setting"] += 1
        elif QUEUE.match(line):
            votes[SUBMIT] += 2
        elif TEMPLATE.match(line):
            votes.update((CONFIG, "essence config"))
        elif DIRECTIVE.match(line):
            continue
        elif (words := line.split())[0].upper() in FORMS:
            votes[DAG] += 10 if words[-1] == "{" or words[-1].startswith("@=") else 1
            votes["essence dag"] += words[0].upper() in ("JOB", "SUBDAG", "SPLICE") and 2 < len(words) < 8
        else:
            votes["other"] += 1
    return votes


def files_under(directory: str) -> Iterator[tuple[str, str]]:
    """The path and kind of each of ours. Links are not followed, so that `--fix` stays inside the directory."""
    for folder, folders, files in os.walk(directory):
        folders[:] = sorted(name for name in folders if name[0] != "." and name not in PASSED_DIRECTORIES)
        for name in sorted(files):
            path = os.path.normpath(os.path.join(folder, name))
            if name[0] == "." or PASSED_OVER.fullmatch(name) or os.path.islink(path) or not os.path.isfile(path):
                continue
            if os.access(path, os.R_OK) and (kind := kind_of(path, sure=True)):
                yield path, kind


def inventories_of(path: str) -> list[str]:
    """The inventories whose group_vars or host_vars hold this file."""
    found = re.match(r"(.*/|)(group|host)_vars/", path)
    folder = (found[1] or ".") if found else ""
    beside = [os.path.normpath(os.path.join(folder, name)) for name in sorted(os.listdir(folder))] if folder else []
    return [each for each in beside if os.path.isfile(each) and kind_of(each, sure=True) == INVENTORY]
