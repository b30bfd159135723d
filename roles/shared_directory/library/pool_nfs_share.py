"""Makes the host export the pool's directory, mount it, or (with no path) do neither."""

from __future__ import annotations

import os
import shlex
import tempfile
from pathlib import Path
from typing import Any

from ansible.module_utils import pool_nfs
from ansible.module_utils.basic import AnsibleModule

ARGUMENTS = {
    "path": {"type": "str", "default": ""},
    "clients": {"type": "list", "elements": "str", "default": []},
    "server": {"type": "str", "default": ""},
}
EXPORTS = Path("/etc/exports.d/pool-daemons.exports")
FSTAB = Path("/etc/fstab")


class Host:
    """Carries out changes, or under --check only records them."""

    def __init__(self, module: Any) -> None:
        self.module = module
        self.diff: list[dict[str, str]] = []

    def ask(self, *command: str) -> str:
        return str(self.module.run_command(list(command))[1]).strip()

    def run(self, *command: str, hint: str = "") -> None:
        self.diff.append({"prepared": f"{shlex.join(command)}\n"})
        self.attempt(*command, hint=hint)

    def attempt(self, *command: str, hint: str) -> None:
        if not self.module.check_mode:
            status, _, errors = self.module.run_command(list(command))
            if status != 0:
                raise pool_nfs.ShareError(f"`{shlex.join(command)}` failed: {errors.strip()} {hint}")

    def write(self, path: Path, text: str) -> None:
        self.diff.append({"after_header": str(path), "before": read(path), "after": text})
        if not self.module.check_mode:
            path.parent.mkdir(exist_ok=True)
            with tempfile.NamedTemporaryFile("w", dir=path.parent, errors="surrogateescape", delete=False) as draft:
                draft.write(text)
            self.module.atomic_move(draft.name, str(path.resolve()))

    def unit(self, path: str, suffix: str) -> str:
        return self.ask("systemd-escape", "--path", f"--suffix={suffix}", path)


def read(path: Path) -> str:
    return path.read_text(errors="surrogateescape") if path.exists() else ""


def export(host: Host, path: str, clients: list[str]) -> None:
    text = pool_nfs.exports(path, clients)
    if path and not os.path.isdir(path):
        host.run("install", "--directory", "--mode=0755", path)
    if text and {host.ask("systemctl", verb, "nfs-server") for verb in ("is-active", "is-enabled")} != {
        "active",
        "enabled",
    }:
        host.run("systemctl", "enable", "--now", "nfs-server", hint="This host's kernel must be able to serve NFS.")
    if text == read(EXPORTS):
        return
    if text:
        host.write(EXPORTS, text)
    else:
        host.run("rm", str(EXPORTS))
    if host.module.check_mode or host.module.get_bin_path("exportfs"):
        try:
            host.run("exportfs", "-r")
        except pool_nfs.ShareError:
            # Otherwise the next run would see the file and take the export for done.
            EXPORTS.unlink(missing_ok=True)
            raise


def mount(host: Host, wanted: tuple[str, str] | None) -> None:
    fstab = read(FSTAB)
    present, edited = pool_nfs.our_mount(fstab), pool_nfs.fstab_with(fstab, wanted)
    if wanted and not (present and present[1] == wanted[1]):
        refuse_to_hide(wanted[1])
    if present and present != wanted:
        unmount(host, present[1])
    if edited != fstab:
        host.write(FSTAB, edited)
        host.run("systemctl", "daemon-reload")
    if not wanted:
        return
    source, path = wanted
    hint = f"Check that this host's kernel can mount NFS, and that it reaches {source} on TCP port 2049."
    automount = host.unit(path, "automount")
    if edited != fstab or host.ask("systemctl", "is-active", automount) != "active":
        host.run("systemctl", "start", automount, hint=hint)
    # Any first access would do the same, so this is a test rather than a change.
    host.attempt("systemctl", "start", host.unit(path, "mount"), hint=hint)


def unmount(host: Host, path: str) -> None:
    # Only umount refuses while the directory is in use. Stopping the units would end services that work there.
    if host.ask("systemctl", "is-active", host.unit(path, "mount")) == "active":
        host.run("umount", path, hint=f"End whatever uses {path}, and run again.")
    automount = host.unit(path, "automount")
    if host.ask("systemctl", "is-active", automount) == "active":
        host.run("systemctl", "stop", automount)


def refuse_to_hide(path: str) -> None:
    if os.path.isdir(path) and os.listdir(path):
        raise pool_nfs.ShareError(
            f"{path} has files here, which a mount would hide. Move them, or choose another path."
        )
    if os.path.realpath(path) != path:
        raise pool_nfs.ShareError(f"{path} passes through a symbolic link here. Choose a path that does not.")


def converge(module: Any) -> dict[str, Any]:
    path = module.params["path"] and pool_nfs.checked_path(module.params["path"])
    server = path and module.params["server"] and pool_nfs.checked_address(module.params["server"])
    clients = [] if server else module.params["clients"]
    program = "mount.nfs" if server else "exportfs"
    lacks_nfs = bool(server or (path and clients)) and not module.get_bin_path(program)
    if lacks_nfs and not module.check_mode:
        return {"changed": False, "lacks_nfs": True}
    host = Host(module)
    mount(host, (f"{server}:{path}", path) if server else None)
    export(host, "" if server else path, clients)
    return {"changed": bool(host.diff), "diff": host.diff, "lacks_nfs": lacks_nfs}


def main() -> None:
    module = AnsibleModule(ARGUMENTS, supports_check_mode=True)
    try:
        module.exit_json(**converge(module))
    except (pool_nfs.ShareError, OSError) as error:
        module.fail_json(msg=str(error))


if __name__ == "__main__":
    main()
