import shutil
import ssl
import stat
from datetime import timedelta
from types import SimpleNamespace

import pytest

from pool_daemons import config
from pool_daemons.errors import PoolError
from pool_daemons.keys import authority, certificates, host
from pool_daemons.poolctl.steps import certify as certify_step
from pool_daemons.poolctl.steps.service import identity_in
from pool_daemons.wire.network import Network


@pytest.fixture
def manager(tmp_path):
    key_dir = tmp_path / "manager"
    authority.create(key_dir)
    authority.enroll(key_dir, key_dir, "head.lab.example", ["manager", "submit"])
    return key_dir


@pytest.fixture
def worker(tmp_path, manager):
    authority.enroll(manager, tmp_path / "worker", "wn1.lab.example", ["execute"])
    return tmp_path / "worker"


def current_certificate(manager, request, name, roles):
    return authority.sort_out(authority.in_force(manager), request, name, roles)[0]


def context(protocol, key_dir):
    made = ssl.SSLContext(protocol)
    made.verify_mode = ssl.CERT_REQUIRED
    made.verify_flags |= ssl.VERIFY_X509_STRICT
    made.load_cert_chain(key_dir / "host.pem", key_dir / "host.key")
    made.load_verify_locations(key_dir / "ca.pem")
    return made


def client_as_seen_by_server(client_dir, server_dir):
    up, down = ssl.MemoryBIO(), ssl.MemoryBIO()
    client = context(ssl.PROTOCOL_TLS_CLIENT, client_dir).wrap_bio(down, up, server_hostname="head.lab.example")
    server = context(ssl.PROTOCOL_TLS_SERVER, server_dir).wrap_bio(up, down, server_side=True)
    for side in client, server:
        with pytest.raises(ssl.SSLWantReadError):
            side.do_handshake()
    client.do_handshake()
    server.do_handshake()
    return server.getpeercert()


def test_hosts_prove_their_name_and_roles_over_strict_mutual_tls(manager, worker):
    seen = client_as_seen_by_server(worker, manager)
    assert seen["subjectAltName"] == (("DNS", "wn1.lab.example"),)
    assert [value for ((key, value),) in seen["subject"] if key == "organizationalUnitName"] == ["execute"]


def test_another_pools_host_is_refused(manager, tmp_path):
    stranger = tmp_path / "stranger"
    authority.create(stranger)
    authority.enroll(stranger, stranger, "wn1.lab.example", ["execute"])
    shutil.copy(manager / "ca.pem", stranger)
    with pytest.raises(ssl.SSLCertVerificationError):
        client_as_seen_by_server(stranger, manager)


def test_secrets_are_private_and_the_signing_key_is_locked(manager):
    modes = {name: stat.S_IMODE((manager / name).stat().st_mode) for name in ("ca.key", "pool_password", "host.key")}
    assert modes == {"ca.key": 0o600, "pool_password": 0o600, "host.key": 0o640}
    (manager / "pool_password").write_text("guess\n")
    with pytest.raises(PoolError, match="does not unlock"):
        authority.unlock(manager)


def test_a_certificate_is_reused_until_something_it_says_changes(manager, worker):
    request = host.signing_request(worker)
    held = (worker / "host.pem").read_text()
    assert current_certificate(manager, request, "wn1.lab.example", ["execute"]) == held
    assert not current_certificate(manager, request, "wn1.lab.example", ["execute", "submit"])
    assert not current_certificate(manager, request, "wn2.lab.example", ["execute"])
    assert not current_certificate(manager, host.signing_request(manager), "wn1.lab.example", ["execute"])
    authority.create(manager)
    assert not current_certificate(manager, request, "wn1.lab.example", ["execute"])


def test_revocation_lists_the_serial_once(manager, worker):
    serial = client_as_seen_by_server(worker, manager)["serialNumber"]
    assert authority.revoke(manager, "wn1.lab.example")
    assert not authority.revoke(manager, "wn1.lab.example")
    assert authority.revocations(manager) == f"{int(serial, 16):X} wn1.lab.example\n"
    assert not current_certificate(manager, host.signing_request(worker), "wn1.lab.example", ["execute"])


def test_a_clone_or_a_damaged_key_needs_a_new_one(worker):
    assert not host.needs_key(worker, "wn1.lab.example")
    assert host.needs_key(worker, "wn3.lab.example")
    (worker / "host.key").write_text("")
    assert host.needs_key(worker, "wn1.lab.example")


def test_bad_requests_and_roles_are_refused(manager, worker):
    with pytest.raises(PoolError, match="does not prove"):
        authority.sign(manager, "nonsense", "wn1.lab.example", ["execute"])
    with pytest.raises(PoolError, match="cannot have the roles"):
        authority.sign(manager, host.signing_request(worker), "wn1.lab.example", ["root"])


def certify(manager, worker, roles=("execute",)):
    member = {"name": "wn1", "fqdn": "wn1.lab.example", "roles": list(roles)}
    answers = {"wn1": {"request": host.signing_request(worker)}}
    return certify_step.step(SimpleNamespace(key_dir=manager), False, [member], answers, [])


def test_renewal_revokes_nothing_and_old_and_new_hosts_trust_each_other(tmp_path, monkeypatch):
    manager, worker = tmp_path / "manager", tmp_path / "worker"
    with monkeypatch.context() as nearly_over:
        for lifetime in "AUTHORITY_LIFETIME", "HOST_LIFETIME":
            nearly_over.setattr(certificates, lifetime, timedelta(days=30))
        authority.create(manager)
        authority.enroll(manager, manager, "head.lab.example", ["manager"])
        authority.enroll(manager, worker, "wn1.lab.example", ["execute"])
    old = {name: (worker / name).read_text() for name in ("ca.pem", "host.pem")}
    identities = [identity_in(worker / name) for name in old]

    result = certify(manager, worker)

    assert result["changed"] and not result["revoked"] and not authority.is_near_expiry(manager)
    assert client_as_seen_by_server(worker, manager)
    (worker / "host.pem").write_text(result["certificates"]["wn1.lab.example"])
    assert client_as_seen_by_server(worker, manager)
    (worker / "ca.pem").write_text(result["authority"])
    assert all((worker / name).read_text() != text for name, text in old.items())
    assert [identity_in(worker / name) for name in old] == identities
    assert not certify(manager, worker)["changed"]
    assert certify(manager, worker, ["submit"])["revoked"].count("wn1.lab.example") == 2


def test_a_restored_authority_adopts_only_what_it_signed(manager, tmp_path):
    restored, stranger = tmp_path / "restored", tmp_path / "stranger"
    shutil.copytree(manager, restored)
    authority.enroll(manager, tmp_path / "late", "late.lab.example", ["execute"])
    authority.create(stranger)
    authority.enroll(stranger, stranger, "stranger.lab.example", ["manager"])
    pems = [path.read_text() for path in (tmp_path / "late/host.pem", stranger / "host.pem", manager / "ca.pem")]
    authority.adopt(restored, [*pems, "", "nonsense"], "AB gone.lab.example\nnot a line\nAB gone.lab.example\n")
    assert sorted(map(certificates.name_in, authority.in_force(restored))) == ["head.lab.example", "late.lab.example"]
    assert authority.revocations(restored) == "AB gone.lab.example\n"


def test_a_reconfig_takes_up_a_renewed_certificate_and_survives_a_damaged_one(manager):
    loaded = config.from_text(
        f"POOL_KEY_DIR = {manager}\nCONDOR_HOST = 127.0.0.1\nNETWORK_INTERFACE = 127.0.0.1\nLOCAL_DIR = {manager}"
    )
    network = Network(loaded, personal=False)
    (before,) = network.credentials.server.get_ca_certs()
    authority.renew(manager)
    network.reconfigure(loaded)
    (after,) = network.credentials.server.get_ca_certs()
    assert after["serialNumber"] != before["serialNumber"]
    (manager / "host.pem").write_text("")
    network.reconfigure(loaded, (warnings := []).append)
    assert network.credentials.server.get_ca_certs() == [after]
    assert "host.pem" in warnings[0]
