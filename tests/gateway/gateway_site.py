"""A system pool and an outsider, each in its own namespaces: laptop -- gate (schedd, gateway) -- head (the rest)."""

import contextlib
import subprocess
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from hosts import HEAD, Host, join
from pools import until

from pool_daemons.keys import authority

GATE_INSIDE, GATE, LAPTOP = "192.0.2.3", "198.51.100.1", "198.51.100.2"
PEM = serialization.Encoding.PEM
MEMBERS_ONLY = """\
ETC = /srv
ALLOW_READ = head.pool.test, gate.pool.test
ALLOW_WRITE = $(ALLOW_READ)
"""
MAP = """\
ada@example.org           ada     optics
*@visitors.example.org    guest
"/O=Example/CN=Ada L"     ada
root@example.org          root
"""


class Laptop(Host):
    """It has the package, and neither daemons nor configuration."""

    def command(self, user, *argv):
        home = f"HOME=/srv/home/{user}"
        return [home if word.startswith("CONDOR_CONFIG=") else word for word in super().command(user, *argv)]

    def put(self, user, name, text):
        for directory in reversed((self.home(user) / name).parents):
            if not directory.exists():
                self.run(user, "mkdir", directory.relative_to(self.home(user)))
        self.write(f"home/{user}/{name}", text, user)

    def home(self, user):
        return self.files / "home" / user

    def start_as(self, user, *argv):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        return subprocess.Popen(self.command(user, *argv), text=True, **pipes)

    def send(self, user, script, settings="", queue="queue"):
        self.put(user, "job.sh", f"#!/bin/sh\n{script}\n")
        self.put(user, "job.sub", f"executable = job.sh\noutput = out\nlog = log\n{settings}\n{queue}\n")
        return self.run(user, "condor_submit", "-remote", GATE, "-terse", "job.sub").split(".")[0]

    def collect(self, user, cluster):
        self.run(user, "condor_wait", "-wait", "50", "log", cluster)
        self.run(user, "condor_transfer_data", "-name", GATE, cluster)


class Site:
    def __init__(self, head, gate, laptop):
        self.head, self.gate, self.laptop = head, gate, laptop

    def issue(self, user, identity, *flags):
        token = self.gate.run("root", "condor_token_create", "-identity", identity, *flags)
        self.laptop.put(user, ".condor/tokens.d/pool", token)
        return token.strip()

    def decisions(self):
        return self.gate.log("GatewayLog")


@contextlib.contextmanager
def running_site():
    with contextlib.ExitStack() as hosts:
        head, gate, laptop = (
            hosts.enter_context(contextlib.closing(host))
            for host in (
                Host("head.pool.test", HEAD, "COLLECTOR, NEGOTIATOR, STARTD", reserved1=3001, reserved2=3002),
                Host("gate.pool.test", GATE_INSIDE, "SCHEDD, GATEWAY", ada=2001, guest=2002),
                Laptop("laptop.example.org", LAPTOP, "", one=4001, two=4002),
            )
        )
        join(gate, GATE_INSIDE, head, HEAD, "inside")
        join(gate, GATE, laptop, LAPTOP, "outside")
        authority.create(head.keys)
        gate.write("gateway.map", MAP)
        for host, roles in ((head, ["manager", "execute"]), (gate, ["submit", "gateway"])):
            host.write("condor_config", (host.files / "condor_config").read_text() + MEMBERS_ONLY)
            host.enroll(head.keys, roles)
            host.start()
        until(lambda: gate.attempt("ada", "condor_status", "-af", "Name").stdout)
        yield Site(head, gate, laptop)


class Signer:
    """An outside authority for people's certificates."""

    def __init__(self, name):
        self.key = ec.generate_private_key(ec.SECP256R1())
        self.name = x509.Name.from_rfc4514_string(f"CN={name}")
        self.pem = self._sign(self.name, self.key, 100, is_authority=True).public_bytes(PEM).decode()

    def certify(self, subject, days=10):
        """The certificate, and its key in PEM."""
        key = ec.generate_private_key(ec.SECP256R1())
        secret = key.private_bytes(PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        return self._sign(x509.Name.from_rfc4514_string(subject), key, days, is_authority=False), secret.decode()

    def revocation_of(self, certificate):
        now = datetime.now(UTC)
        entry = x509.RevokedCertificateBuilder(certificate.serial_number, now).build()
        builder = x509.CertificateRevocationListBuilder(self.name, now, now + timedelta(days=1), [], [entry])
        return builder.sign(self.key, hashes.SHA256()).public_bytes(PEM).decode()

    def _sign(self, subject, key, days, is_authority):
        end = datetime.now(UTC) + timedelta(days=days)
        start = end - timedelta(days=200)
        builder = x509.CertificateBuilder(self.name, subject, key.public_key(), x509.random_serial_number(), start, end)
        builder = builder.add_extension(x509.BasicConstraints(is_authority, None), critical=True)
        return builder.sign(self.key, hashes.SHA256())
