"""What our modules share. They run under the host's own Python, which may be as old as 3.9."""

from __future__ import annotations

import subprocess
from pathlib import Path

BEGIN = "# BEGIN pool-daemons: site.yml rewrites this block"
END = "# END pool-daemons"


def read_text(path: str | Path) -> str:
    """The file's text, or "" if there is no such file."""
    try:
        return Path(path).read_text(encoding="utf-8", errors="surrogateescape")
    except (FileNotFoundError, NotADirectoryError):
        return ""


def installed_engine(pool_dir: str | Path) -> str:
    """Whose daemons the configuration in `pool_dir` is for, or "" if there is none."""
    config = Path(pool_dir, "etc/condor_config")
    if not config.exists():
        return ""
    return "htcondor" if "\n# For HTCondor.\n" in read_text(config) else "pool-daemons"


def is_whole(release: Path) -> bool:
    """Whether it was installed to the end and still runs, which an upgrade of the host's Python can undo."""
    try:
        command = [str(release / "bin/poolctl"), "--version"]
        return (release / "complete").exists() and not subprocess.run(command, capture_output=True).returncode
    except OSError:
        return False


def ssh_host_keys() -> list[str]:
    return [" ".join(read_text(path).split()[:2]) for path in sorted(Path("/etc/ssh").glob("ssh_host_*_key.pub"))]


def split_at_block(text: str) -> tuple[list[str], list[str]]:
    """The lines before our block, and those after it."""
    lines = text.removesuffix("\n").split("\n") if text else []
    if BEGIN not in lines:
        return lines, []
    start = lines.index(BEGIN)
    if END not in lines[start:]:
        raise ValueError(f"the line '{END}' is missing. Put it back where the block ends.")
    return lines[:start], lines[lines.index(END, start) + 1 :]


def with_block(text: str, block: str) -> str:
    """`text` with our block set to `block`, or taken out if that is empty."""
    if not block.strip() and BEGIN not in text:
        return text
    before, after = split_at_block(text)
    managed = [BEGIN, *block.strip().splitlines(), END] if block.strip() else []
    return "".join(f"{line}\n" for line in [*before, *managed, *after])


def with_hosts_block(text: str, block: str) -> str:
    """Like `with_block` for /etc/hosts. Other lines lose the block's names, since the first match would win."""
    ours = {name for line in block.splitlines() for name in line.split()[1:]}
    kept = []
    for line in split_at_block(text)[0] + split_at_block(text)[1]:
        entry, hash_sign, comment = line.partition("#")
        address, *names = entry.split() or [""]
        others = [name for name in names if name.lower() not in ours]
        if others == names:
            kept.append(line)
        elif others:
            kept.append(f"{address} {' '.join(others)} {hash_sign}{comment}".rstrip())
    return with_block("".join(f"{line}\n" for line in kept), block)
