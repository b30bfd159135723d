"""Brings a list of directories, files, links and managed blocks into line in one task, with --check and --diff."""

from __future__ import annotations

import grp
import os
import pwd
import shutil
import stat
import tempfile
from pathlib import Path
from typing import Any

from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.pool_host import read_text, with_block, with_hosts_block

ENTRY = {
    "path": {"type": "str", "required": True},
    "state": {"choices": ["directory", "file", "block", "hosts", "attributes", "link", "unlinked", "absent", "pruned"]},
    "content": {"type": "str", "default": ""},  # a file's text, a block's text or a link's target
    "owner": {"type": "str"},
    "group": {"type": "str"},
    "mode": {"type": "str"},
}


class Files:
    """Has a method for each state. Every change, made or only foreseen, leaves an entry in `diffs`."""

    def __init__(self, module: AnsibleModule) -> None:
        self.module = module
        self.acts = not module.check_mode
        self.diffs: list[dict[str, str]] = []

    def directory(self, path: Path, entry: dict[str, Any]) -> None:
        if not path.is_dir():
            self.note(path, "", "directory\n")
            if self.acts:
                path.mkdir(parents=True)
        self.attributes(path.resolve(), entry)

    def file(self, path: Path, entry: dict[str, Any]) -> None:
        self.write(path, entry, entry["content"])

    def block(self, path: Path, entry: dict[str, Any]) -> None:
        if path.exists() or entry["content"].strip():
            self.write(path, entry, with_block(read_text(path), entry["content"]))

    def hosts(self, path: Path, entry: dict[str, Any]) -> None:
        self.write(path, entry, with_hosts_block(read_text(path), entry["content"]))

    def link(self, path: Path, entry: dict[str, Any]) -> None:
        old = os.readlink(path) if path.is_symlink() else ""
        if path.exists() and not old:
            raise ValueError(f"it should be a link to {entry['content']}. Move it away.")
        if old != entry["content"]:
            self.note(path, old and f"link to {old}\n", f"link to {entry['content']}\n")
            if self.acts:
                draft = path.with_name(f".{path.name}.new")
                draft.unlink(missing_ok=True)
                draft.symlink_to(entry["content"])
                draft.replace(path)

    def unlinked(self, path: Path, entry: dict[str, Any]) -> None:
        if path.is_symlink() and os.readlink(path) == entry["content"]:
            self.absent(path, entry)

    def absent(self, path: Path, entry: dict[str, Any]) -> None:
        if os.path.lexists(path):
            self.note(path, "present\n", "")
            if self.acts:
                shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()

    def pruned(self, path: Path, entry: dict[str, Any]) -> None:
        if path.is_dir() and not any(path.iterdir()):
            self.absent(path, entry)

    def write(self, path: Path, entry: dict[str, Any], text: str) -> None:
        old = read_text(path)
        if path.is_symlink():  # its directory may be another account's, so root must not follow it
            if text == old:
                return
            raise ValueError("it is a symbolic link. Replace it with a plain file.")
        if text != old or not path.exists():
            self.note(path, old, text)
            if self.acts:
                path.parent.mkdir(parents=True, exist_ok=True)
                with tempfile.NamedTemporaryFile(dir=path.parent, prefix=f".{path.name}", delete=False) as draft:
                    draft.write(text.encode(errors="surrogateescape"))
                    draft.flush()
                    os.fsync(draft.fileno())
                self.module.atomic_move(draft.name, str(path))
        self.attributes(path, entry)

    def attributes(self, path: Path, entry: dict[str, Any]) -> None:
        if not path.exists() or path.is_symlink():
            return
        now = path.lstat()
        try:
            uid = pwd.getpwnam(entry["owner"]).pw_uid if entry["owner"] else now.st_uid
            gid = grp.getgrnam(entry["group"]).gr_gid if entry["group"] else now.st_gid
        except KeyError:
            if self.acts:
                raise
            uid = gid = -1  # the run that is being foreseen would have made the account
        mode = int(entry["mode"], 8) if entry["mode"] else stat.S_IMODE(now.st_mode)
        before, after = f"{now.st_uid}:{now.st_gid} {stat.S_IMODE(now.st_mode):04o}\n", f"{uid}:{gid} {mode:04o}\n"
        if before != after:
            self.note(path, before, after)
            if self.acts:
                os.lchown(path, uid, gid)
                path.chmod(mode)

    def note(self, path: Path, before: str, after: str) -> None:
        self.diffs.append({"before_header": str(path), "after_header": str(path), "before": before, "after": after})


def main() -> None:
    module = AnsibleModule(
        {"entries": {"type": "list", "elements": "dict", "options": ENTRY, "required": True}}, supports_check_mode=True
    )
    os.umask(0o022)
    files = Files(module)
    for entry in module.params["entries"]:
        try:
            getattr(files, entry["state"] or "file")(Path(entry["path"]), entry)
        except (KeyError, OSError, ValueError) as error:
            module.fail_json(msg=f"{entry['path']}: {error}", changed=bool(files.diffs))
    module.exit_json(changed=bool(files.diffs), diff=files.diffs if module._diff else [])


if __name__ == "__main__":
    main()
