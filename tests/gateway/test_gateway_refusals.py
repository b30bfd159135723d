"""Who is turned away, and what they and the log are told."""

import sys

import pytest
from gateway.gateway_site import GATE, LAPTOP, MAP, PEM, Signer
from pools import until

from pool_daemons.keys import authority
from pool_daemons.wire.claims import Claims

# Logs in, then asks something for each line of input.
STAYING = f"""
import sys
from pool_daemons.commands.gateways import command_config
from pool_daemons.errors import PoolError
from pool_daemons.wire.client import connect
schedd = connect(command_config("{GATE}", ""), "schedd")
print("in", flush=True)
try:
    for _ in sys.stdin:
        print(schedd.ask({{"type": "Ping"}})["identity"], flush=True)
except PoolError as error:
    print(error)
"""
# Opens that many connections that say no more than which daemon they want.
SILENT = f"""
import socket, sys
from pool_daemons.wire.framing import preamble
held = [socket.create_connection(("{GATE}", 9618)) for _ in range(int(sys.argv[1]))]
for connection in held:
    connection.sendall(preamble("gateway"))
print("open", flush=True)
print(sum(connection.recv(1) == b"" for connection in held))
"""
# Announces a message one byte over the limit, before logging in.
TALKATIVE = f"""
import socket, ssl
from pool_daemons.wire.framing import preamble
context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
plain = socket.create_connection(("{GATE}", 9618))
plain.sendall(preamble("gateway"))
connection = context.wrap_socket(plain)
connection.sendall((16385).to_bytes(4))
print(connection.recv(1000))
"""


def refusal(site, command="condor_q", *words):
    return site.laptop.refusal("one", command, "-name", GATE, *words)


def stay(site):
    visitor = site.laptop.start_as("one", sys.executable, "-c", STAYING)
    assert visitor.stdout.readline() == "in\n", visitor.stderr.read()
    return visitor


def hold_certificate(site, signer, subject="CN=Ada L,O=Example", days=10):
    certificate, key = signer.certify(subject, days)
    pool_authority = (site.gate.keys / "ca.pem").read_text()
    for name, text in (
        ("usercert", certificate.public_bytes(PEM).decode()),
        ("userkey", key),
        ("pool-ca", pool_authority),
    ):
        site.laptop.put("one", f".condor/{name}.pem", text)
    return certificate


def trust(site, name, text):
    (site.gate.files / "gateway.ca").mkdir(exist_ok=True)
    site.gate.write(f"gateway.ca/{name}", text)


def test_someone_with_nothing_to_show_is_told_what_to_ask_for(site):
    assert "Ask the pool's administrator for a token, and save it as a file in /srv/home/one/" in refusal(site)


@pytest.mark.parametrize(
    ("identity", "reason"),
    [
        ("new@example.org", "is mapped to no account"),
        ("root@example.org", "is mapped to root, which is a system account"),
    ],
)
def test_a_token_needs_an_ordinary_account(site, identity, reason):
    site.issue("one", identity)
    assert f"{identity} {reason}" in refusal(site)
    assert f"Refused a caller from {LAPTOP}: {identity} {reason}" in site.decisions()


def test_a_token_for_reading_changes_nothing(site):
    site.issue("one", "ada@example.org", "-authz", "READ")
    site.laptop.run("one", "condor_q", "-name", GATE)
    assert "lacks the scope WRITE" in refusal(site, "condor_rm", "-all")
    assert "Refused a request of ada@example.org" in site.decisions()


def test_a_ban_ends_a_connection_that_is_open(site):
    site.issue("one", "ada@example.org")
    visitor = stay(site)
    site.gate.write("gateway.ban", "ADA@example.org\n")
    assert "ada@example.org is banned" in visitor.communicate("ask\n")[0]
    site.gate.write("gateway.ban", "198.51.100.0/24\n")
    assert f"the address {LAPTOP} is banned" in refusal(site)


def test_a_revoked_token_is_cut_off_though_its_holder_says_nothing(site):
    token = Claims(site.issue("one", "ada@example.org").rpartition(".")[0])
    visitor = stay(site)
    site.gate.run("root", "condor_token_revoke", token.id)
    until(lambda: f"Cut off ada@example.org (as ada) from {LAPTOP}: the token {token.id}" in site.decisions())
    assert "has been revoked" in visitor.communicate("ask\n")[0]


def test_a_token_is_not_sent_to_another_pools_gateway(site, tmp_path):
    authority.create(tmp_path)
    site.gate.write("other.pem", (tmp_path / "ca.pem").read_text())
    other = ["env", "_CONDOR_POOL_CA_FILE=/srv/other.pem", "condor_token_create", "-identity", "ada@example.org"]
    site.laptop.put("one", ".condor/tokens.d/other", site.gate.run("root", *other))
    admitted = site.decisions().count("Admitted")
    assert "is not a gateway of the pool that /srv/home/one/.condor/tokens.d/other is for" in refusal(site)
    assert site.decisions().count("Admitted") == admitted  # the gateway would have accepted that token
    site.issue("one", "ada@example.org")
    site.laptop.run("one", "condor_q", "-name", GATE)


def test_a_token_that_names_no_authority_is_shown_to_no_gateway(site):
    plain = ["env", "_CONDOR_POOL_CA_FILE=/srv/absent", "condor_token_create", "-identity", "ada@example.org"]
    site.laptop.put("one", ".condor/tokens.d/plain", site.gate.run("root", *plain))
    site.laptop.put("one", ".condor/pool-ca.pem", (site.gate.keys / "ca.pem").read_text())
    assert "those that you have carry no pool's authority" in refusal(site)


def test_a_certificate_counts_while_its_authority_is_trusted_and_stands_by_it(site):
    certificate = hold_certificate(site, signer := Signer("Example Grid"))
    assert "it does not trust the issuer, CN=Example Grid" in refusal(site)
    until(lambda: "its certificate was not accepted: unable to get local issuer" in site.decisions())
    trust(site, "grid.pem", signer.pem)
    visitor = stay(site)
    assert "Admitted /O=Example/CN=Ada L (as ada)" in site.decisions()
    trust(site, "grid.r0", signer.revocation_of(certificate))
    assert "/CN=Example Grid has revoked the certificate of /O=Example/CN=Ada L" in visitor.communicate("ask\n")[0]
    hold_certificate(site, signer, days=-1)
    assert "has expired" in refusal(site)
    hold_certificate(site, signer, "O=Example/CN=Ada L")
    assert r"/O=Example\x2fCN=Ada L is mapped to no account" in refusal(site)


@pytest.mark.slow
@pytest.mark.ci
def test_a_certificates_holder_runs_a_job_until_the_authority_is_dropped(site):
    hold_certificate(site, signer := Signer("Example Grid"))
    trust(site, "grid.pem", signer.pem)
    site.laptop.collect("one", site.laptop.send("one", "echo certified"))
    assert (site.laptop.home("one") / "out").read_text() == "certified\n"
    visitor = stay(site)
    (site.gate.files / "gateway.ca/grid.pem").unlink()
    assert "stopped trusting" in visitor.communicate("ask\n")[0]


@pytest.mark.slow
@pytest.mark.ci
def test_old_tokens_work_until_their_key_is_deleted(site):
    site.gate.run("root", "condor_token_create", "-new-key", "old")
    site.issue("one", "ada@example.org")
    site.gate.run("root", "condor_token_create", "-new-key", "new")
    site.issue("two", "ada@example.org")
    site.laptop.run("one", "condor_q", "-name", GATE)
    site.gate.run("root", "condor_token_revoke", "-key", "old")
    assert "signed with the key old, which this pool does not have" in refusal(site)
    site.laptop.run("two", "condor_q", "-name", GATE)
    assert "Run this as root" in site.gate.refusal("ada", "condor_token_create", "-identity", "ada@example.org")


@pytest.mark.slow
@pytest.mark.ci
def test_a_mistake_in_the_map_admits_nobody_and_names_its_line(site):
    site.issue("one", "ada@example.org")
    site.gate.write("gateway.map", MAP + "lonely@example.org\n")
    assert "/srv/gateway.map, line 5: this is not a mapping" in refusal(site)


@pytest.mark.slow
@pytest.mark.ci
def test_a_long_message_before_login_is_refused(site):
    assert "over the limit of 16,384" in site.laptop.run("one", sys.executable, "-c", TALKATIVE)


@pytest.mark.slow
def test_connections_that_never_log_in_are_limited_and_dropped(site):
    site.issue("one", "ada@example.org")
    crowd = site.laptop.start_as("two", sys.executable, "-c", SILENT, 70)
    until(lambda: f"{LAPTOP} has 64 connections open" in site.decisions())
    assert crowd.communicate(timeout=60)[0].split() == ["open", "70"]
    assert "no answer in 10 s" in site.decisions()
    site.laptop.run("one", "condor_q", "-name", GATE)
