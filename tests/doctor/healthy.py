"""The facts of a healthy pool of three hosts, for tests to spoil."""

import time
from datetime import timedelta
from functools import cache
from unittest.mock import patch

from cryptography.hazmat.primitives.serialization import Encoding

from pool_daemons.doctor import facts as f
from pool_daemons.doctor.rules.pool import Pool
from pool_daemons.doctor.shipping import Examined
from pool_daemons.installer import inventory
from pool_daemons.keys import certificates

CONFIG = "/pool/etc/condor_config"
DAY = 86400
DAEMONS = {"manager": ["collector", "negotiator"], "submit": ["schedd"], "execute": ["startd"]}


@cache
def authority(_name="ours"):
    key = certificates.new_key()
    return certificates.authority_certificate(key), key


def pem(certificate):
    return certificate.public_bytes(Encoding.PEM).decode()


def certificate(name, roles, days=3650, signer="ours"):
    with patch.object(certificates, "HOST_LIFETIME", timedelta(days=days)):
        return pem(certificates.host_certificate(name, roles, certificates.new_key().public_key(), *authority(signer)))


def peers(workers=2):
    roles = {"head": ["manager", "submit"]} | {f"wn{n}": ["execute"] for n in range(1, workers + 1)}
    return [
        f.Peer(name, f"10.0.{n // 250}.{n % 250 + 1}", own, [name], [f"ssh-ed25519 KEY{name}"])
        for n, (name, own) in enumerate(roles.items())
    ]


def host(own, everyone):
    daemons = ["master", *(daemon for role in own.roles for daemon in DAEMONS[role])]
    knobs = {"CONDOR_IDS": "113.113", "DAEMON_LIST": ", ".join(daemons).upper(), "TRUST_DOMAIN": "lab.example"}
    knobs |= {"FULL_HOSTNAME": own.name, "NETWORK_HOSTNAME": own.name, "NETWORK_INTERFACE": own.address}
    knobs |= {"LOCK": "/pool/log", "LOG": "/pool/log", "POOL_CERT_FILE": "host.pem", "POOL_CA_FILE": "ca.pem"}
    secrets = [f.Secret(f.HOST_KEY, f.Entry("/pool/host.key", 0, 113, 0o640))]
    secrets += [f.Secret(f.AUTHORITY_KEY, f.Entry("/pool/pool_password", 0, 0, 0o600))] * ("manager" in own.roles)
    return f.Facts(
        own.name,
        started=time.time(),
        roles=own.roles,
        configuration=f.Configuration(CONFIG, knobs=knobs, files=[CONFIG]),
        boot=f.Boot("enabled", "", CONFIG, {"/home/condor/.bash_profile": CONFIG}),
        accounts=[f.Account("condor", 113, 113)],
        directories=[
            f.Directory(
                knob, f.Entry(f"/pool/{knob.lower()}", 113, 113, 0o755, True), f.Space(1, 1 << 30, 9 << 30, 99, 90)
            )
            for knob in ("SPOOL", "LOG", "EXECUTE")
        ],
        guarded=[f.Entry(CONFIG, 0, 0, 0o644), f.Entry("/pool", 0, 0, 0o755, True)],
        secrets=secrets,
        tokens=[f.Token("/tokens.d/own", True, False, "lab.example", None, ["condor:/ADVERTISE_STARTD"])],
        certificates=f.Certificates(certificate(own.name, own.roles), pem(authority("ours")[0]), True, True),
        programs=f.Programs("x86_64", {"x86_64": "/usr/bin/python3"}),
        daemons=f.Daemons(dict.fromkeys(daemons, "S")),
        names=f.Names(
            {own.name: [own.address]},
            {peer.name: peer.address for peer in everyone},
            {peer.name: peer.ssh_keys for peer in everyone},
        ),
        peers=everyone,
        survey={
            "hostname": own.name,
            "machine_id": f"id-{own.name}",
            "ssh_keys": own.ssh_keys,
            "uids": {"root": 0, "condor": 113},
            "gids": {"root": 0, "condor": 113},
            "cpus": 2,
            "addresses": [own.address],
            "routed_address": None,
        },
    )


class HealthyPool:
    """Has each host's facts as an attribute."""

    def __init__(self, workers=2):
        everyone = peers(workers)
        self.groups = {role: [peer.name for peer in everyone if role in peer.roles] for role in DAEMONS}
        self.variables = {peer.name: {} for peer in everyone}
        self.examined = {peer.name: Examined(peer.name, host(peer, everyone)) for peer in everyone}
        vars(self).update({name: each.facts for name, each in self.examined.items()})

    def judge(self):
        return Pool(inventory.read(self.groups, self.variables), self.examined).judge()
