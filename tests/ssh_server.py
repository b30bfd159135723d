"""A real sshd on loopback that lets the user who runs the tests in."""

import getpass
import os
import pwd
import socket
import subprocess
import time

import pytest
from pools import free_port, need


def make_key(path, kind="ed25519", passphrase=""):
    """Returns the public half."""
    subprocess.run([need("ssh-keygen"), "-q", "-t", kind, "-N", passphrase, "-C", "", "-f", path], check=True)
    return path.with_name(f"{path.name}.pub").read_text().strip()


class SshServer:
    """`options` are ssh's for reaching it under the name `box`. `config` and `known_hosts` may be rewritten."""

    def __init__(self, directory, extra=""):
        self.directory, self.port, self.user = directory, free_port(), getpass.getuser()
        self.key, self.config, self.known_hosts = directory / "id", directory / "config", directory / "known_hosts"
        self.authorized_keys = directory / "authorized_keys"
        self.authorized_keys.write_text(make_key(self.key) + "\n")
        self.host_keys = {kind: make_key(directory / f"host_{kind}", kind) for kind in ("ed25519", "ecdsa")}
        self.known_hosts.write_text(f"[127.0.0.1]:{self.port} {self.host_keys['ed25519']}\n")
        self.config.write_text(
            f"Host box\n HostName 127.0.0.1\n Port {self.port}\n"
            f"Host *\n IdentityFile {self.key}\n UserKnownHostsFile {self.known_hosts}\n GlobalKnownHostsFile none\n"
        )
        self.options = ["-F", str(self.config)]
        (directory / "sshd_config").write_text(
            f"{extra}\nListenAddress 127.0.0.1:{self.port}\nAuthorizedKeysFile {self.authorized_keys}\n"
            f"HostKey {directory}/host_ed25519\nHostKey {directory}/host_ecdsa\n"
            "StrictModes no\nPidFile none\nPasswordAuthentication no\nMaxStartups 200\nSubsystem sftp internal-sftp\n"
        )

    def __enter__(self):
        command = [need("/usr/sbin/sshd"), "-D", "-f", self.directory / "sshd_config", "-E", self.directory / "log"]
        if pwd.getpwuid(os.geteuid()).pw_shell.endswith(("nologin", "false")):
            pytest.skip("needs an account that may log in")
        if os.geteuid() == 0:
            os.makedirs("/run/sshd", exist_ok=True)  # root's sshd will not start without it
        self.process = subprocess.Popen(command)
        while self.process.poll() is None:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", self.port)) == 0:
                    return self
            time.sleep(0.02)
        raise RuntimeError((self.directory / "log").read_text())

    def __exit__(self, *_):
        self.process.terminate()
        self.process.wait()
