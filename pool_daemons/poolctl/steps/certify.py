"""On the manager: make or renew the authority, revoke retired names, and sign what needs signing."""

from collections import defaultdict
from typing import Any

from pool_daemons.keys import authority, certificates, files
from pool_daemons.poolctl.installation import Installation
from pool_daemons.poolctl.steps import Result


def step(
    pool: Installation, check: bool, members: list[dict[str, Any]], answers: dict[str, Result], retired: list[str]
) -> Result:
    """`answers` has each host's result of the host_key step. Returns the public files that the hosts should hold."""
    # A host supplies its key alone. Its name and roles are the inventory's word.
    hosts = [
        {"name": member["fqdn"], "roles": member["roles"], "request": request}
        for member in members
        if (request := answers.get(member["name"], {}).get("request"))
    ]
    key_dir = pool.key_dir
    changed = not authority.exists(key_dir)
    if changed:
        if check:
            return {"changed": True}
        authority.create(key_dir)
    authority.unlock(key_dir)  # a lost password should come to light now, not when a host is next added
    if authority.is_near_expiry(key_dir):
        changed = True
        if not check:
            authority.renew(key_dir)
    in_force = defaultdict(list)
    for certificate in authority.in_force(key_dir):
        in_force[certificates.name_in(certificate)].append(certificate)
    superseded, held = in_force.keys() & set(retired), {}
    for host in hosts:
        current, has_others = authority.sort_out(in_force[host["name"]], **host)
        if has_others:  # they name a lost key, or a role that has been taken away
            superseded.add(host["name"])
        held[host["name"]] = None if host["name"] in superseded else current
    unsigned = [host for host in hosts if not held[host["name"]]]
    if not check:
        for name in sorted(superseded):
            authority.revoke(key_dir, name)
        held |= {host["name"]: authority.sign(key_dir, **host) for host in unsigned}
    return {
        "changed": bool(changed or unsigned or superseded),
        "authority": (key_dir / files.AUTHORITY_CERTIFICATE).read_text(),
        "revoked": authority.revocations(key_dir),
        "certificates": {name: certificate for name, certificate in held.items() if certificate},
    }
