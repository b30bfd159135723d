"""Keeps the controller's known_hosts true when the installer gives a clone new SSH host keys."""

import subprocess
from pathlib import Path


def replace_keys(ssh_arguments: list[str], keys: list[str]) -> bool:
    """Replace the keys known for the host that `ssh ARGUMENTS` reaches. A host that is not known stays unknown."""
    resolved = subprocess.run(["ssh", "-G", *ssh_arguments], capture_output=True, text=True, check=True).stdout
    options = dict(line.partition(" ")[::2] for line in resolved.splitlines())
    endpoint = options["hostname"] if options["port"] == "22" else f"[{options['hostname']}]:{options['port']}"
    name = options.get("hostkeyalias", endpoint)
    changed = False
    for file in options["userknownhostsfile"].split():
        path = Path(file).expanduser()
        if path.is_file() and subprocess.run(["ssh-keygen", "-F", name, "-f", path], capture_output=True).stdout:
            subprocess.run(["ssh-keygen", "-R", name, "-f", path], capture_output=True, check=True)
            with path.open("a") as known_hosts:
                known_hosts.writelines(f"{name} {key}\n" for key in keys)
            changed = True
    return changed
