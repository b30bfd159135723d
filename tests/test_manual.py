"""The manual's links lead somewhere, and its commands work."""

import importlib
import re
import shlex
import shutil
from pathlib import Path

import pytest
from pools import BIN, EXAMPLES, need

from pool_daemons.commands import cli

CHECKOUT = Path(__file__).parents[1]
PAGES = [CHECKOUT / "README.md", EXAMPLES / "README.md", *sorted((CHECKOUT / "docs").rglob("*.md"))]
FENCED = re.compile(r"(?ms)^```\w*\n(.*?)^```")
OURS = re.compile(r"(condor_\w+|classad_eval|poolctl) ")
# These need what one personal pool cannot give. The tests named run them.
RUN_ELSEWHERE = {
    r"poolctl (up|down|status|init|deploy|backup|restore)": "tests/installer",
    r"poolctl salvage": "tests/bad_days",
    r"poolctl doctor": "tests/doctor",
    r"poolctl web": "tests/web",
    r"condor_store_cred": "tests/commands/test_store_cred.py",
    r"condor_token_|gate\.example\.org|GatewayIdentity": "tests/gateway",
}


def shown_commands(page):
    text = page.read_text()
    lines = [line for block in FENCED.findall(text) for line in block.splitlines()]
    lines += re.findall(r"(?m)^    (.*)", FENCED.sub("", text))
    commands = (re.sub(r"^([$#] )?(sudo )?", "", line.strip()) for line in lines)
    return [command for command in commands if OURS.match(command + " ")]


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", FENCED.sub("", page.read_text()))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    prose = re.sub(r"`[^`\n]*`", "", FENCED.sub("", page.read_text()))
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_every_page_is_in_the_readme():
    readme = (CHECKOUT / "README.md").read_text()
    assert [page.name for page in PAGES[2:] if str(page.relative_to(CHECKOUT)) not in readme] == []


def test_every_option_that_the_manual_names_exists():
    checked = 0
    for page in PAGES:
        if page.name in ("compatibility.md", "clients.md", "engines.md"):  # they speak of HTCondor's own commands
            continue
        for command in [*shown_commands(page), *re.findall(r"`(condor_\w+ [^`|]*)`", page.read_text())]:
            name, *words = shlex.split(command, comments=True)
            if (CHECKOUT / "pool_daemons/commands" / f"{name}.py").exists():
                flags = getattr(importlib.import_module(f"pool_daemons.commands.{name}"), "FLAGS", None)
                for option in [word for word in words if flags and re.fullmatch("-[a-z].*", word)]:
                    cli.parse([option, "1", "1"], [cli.HELP, *flags])
                    checked += 1
    assert checked > 50


def test_the_commands_shown_run(start_pool):
    need("cc")
    pool = start_pool()
    shutil.copytree(EXAMPLES / "hello", pool.work, dirs_exist_ok=True)
    pool.write("sim.c", "int main(void) { return 0; }\n")
    pool.write("total.slurm", "#!/bin/sh\ntrue\n")
    pool.write("held.sub", "executable = /bin/true\nhold = true\n+ArrayTaskId = 3\nqueue\n")
    for _ in range(12):  # the examples speak of jobs 3 and 12
        pool.run("condor_submit", "held.sub")
    commands = [command for page in PAGES for command in shown_commands(page)]
    runnable = [command for command in commands if not any(re.search(pattern, command) for pattern in RUN_ELSEWHERE)]
    for command in runnable:
        assert (BIN / command.split()[0]).exists(), command
        pool.run("sh", "-c", command.replace("USER@DOMAIN", "someone@test"), env={"first": "3"})
    assert len(runnable) > 10 and all((CHECKOUT / place).exists() for place in RUN_ELSEWHERE.values())
