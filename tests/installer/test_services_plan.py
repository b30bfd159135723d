"""What the plan makes of the optional services, and of the two engines."""

import pytest
from installer.surveys import GROUPS, installed, plan, read

from pool_daemons.errors import PoolError

DEBIAN_13 = {name: {"system_version": "13"} for name in ("head", "wn1", "wn2")}
HTCONDOR = {"pool_engine": "htcondor"}
WITH_GATEWAY = GROUPS | {"gateway": ["head"]}


def test_each_host_gets_only_what_it_serves():
    everywhere = {"pool_java": True, "pool_web": True, "pool_packages": ["gcc", "make"]}
    hosts = plan(read(everywhere=everywhere), wn2={"has_java": True, "packages": ["gcc"]})["hosts"]
    assert [host["packages"] for host in hosts.values()] == [
        ["gcc", "make"],
        ["default-jre-headless", "gcc", "make"],
        ["make"],
    ]
    assert [host["target"]["web"] for host in hosts.values()] == [True, False, False]
    assert [name for name, host in hosts.items() if any(a["kind"] == "web" for a in host["accounts"])] == ["head"]


def test_a_checkpoint_server_serves_itself_and_the_first_serves_the_rest():
    hosts = plan(read(GROUPS | {"checkpoint": ["wn1", "wn2"]}))["hosts"]
    assert [host["checkpoint_server"] for host in hosts.values()] == ["wn1", "wn1", "wn2"]


def test_a_server_that_holds_checkpoints_is_removed_only_by_force():
    groups, surveys = GROUPS | {"checkpoint": ["wn1"]}, installed(wn1={"has_checkpoints": True})
    with pytest.raises(PoolError, match="wn1: it holds jobs' checkpoints"):
        plan(read(groups, {"pool_node": ["wn1"]}), "remove", **surveys)
    hosts = plan(read(groups, {"pool_node": ["wn1"], "pool_force": True}), "remove", **surveys)["hosts"]
    assert hosts["wn2"]["checkpoint_server"] == ""


def test_a_service_that_the_running_release_lacks_needs_an_upgrade_first():
    with pytest.raises(PoolError, match=r"wn1: its release lacks .*/upgrade\.yml first"):
        plan(read(WITH_GATEWAY), **installed(wn1={"steps": []}))
    with pytest.raises(PoolError, match="head: its release lacks"):
        plan(read(everywhere={"pool_web": True}), **installed())
    assert plan(read(everywhere={"pool_web": True}), "upgrade", **installed())["hosts"]["head"]["needs_release"]


def test_the_gateways_files_are_in_its_own_syntax():
    rows = [{"identity": "/O=Example/CN=A B", "account": "user1", "group": "physics"}]
    planned = plan(read(WITH_GATEWAY, {"pool_gateway_map": rows, "pool_gateway_bans": ["192.0.2.0/24"]}))
    files = planned["hosts"]["head"]["gateway"]
    assert (files["map"], files["bans"]) == ('"/O=Example/CN=A B" user1 physics', '"192.0.2.0/24"')
    assert "pool_gateway_map names user1" in planned["notes"][0]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"pool_gateway_map": [{"identity": 'a" root #', "account": "user1"}]}, "holds a quote"),
        ({"pool_gateway_map": [{"identity": "a", "account": "user1\n* user2"}]}, "control character"),
        (
            {"pool_gateway_map": [{"identity": "a@b.example", "account": name} for name in "xy"]},
            "entry 2 of pool_gateway_map",
        ),
        ({"pool_gateway_bans": ["192.0.2.*"]}, "not an address"),
        ({"pool_gateway_authorities": ["/etc/ca.pem"]}, "Give the text, not a path"),
        ({"pool_gateway_authorities": ["-----BEGIN EC PRIVATE KEY-----"]}, "holds a private key"),
        ({"pool_gateway_networks": ["192.0.2.1/24"]}, "host bits set"),
        ({"pool_web_listen": "0.0.0.0 --port 1"}, "one IPv4 address"),
        ({"pool_packages": ["--purge"]}, "a package's name"),
        ({"pool_packages": ["sudo-"]}, "a package's name"),
        (HTCONDOR, "the group gateway does not work with HTCondor"),
        (HTCONDOR | {"pool_web": True}, "pool_web does not work with HTCondor"),
    ],
)
def test_a_bad_service_variable_is_named(settings, message):
    with pytest.raises(PoolError, match=message):
        read(WITH_GATEWAY, settings)


def test_htcondor_needs_a_distribution_that_has_it():
    assert plan(read(everywhere=HTCONDOR), **DEBIAN_13)["hosts"]["wn1"]["packages"] == ["condor"]
    rocky = {"system_ids": ["rocky", "rhel"], "system_version": "9.4"}
    with pytest.raises(PoolError, match=r"(?s)wn1: debian 12 has no HTCondor package.*wn2: rocky 9.4 has no"):
        plan(read(everywhere=HTCONDOR), **DEBIAN_13 | {"wn1": {}, "wn2": rocky})


@pytest.mark.parametrize(
    ("survey", "message"),
    [
        ({"engine": "htcondor"}, "it has htcondor installed"),
        ({"jobs_of_other_engine": 3}, "its htcondor queue holds 3 job"),
        ({"jobs_of_other_engine": -1}, "its htcondor queue cannot be read"),
    ],
)
def test_the_other_engine_and_its_queue_stop_an_install(survey, message):
    with pytest.raises(PoolError, match=f"head: {message}"):
        plan(head=survey)


def test_a_queue_that_was_left_on_purpose_is_not_asked_about_again():
    assert plan(read(everywhere={"pool_force": True}), head={"jobs_of_other_engine": 3})["hosts"]
    assert plan(head={"jobs_of_other_engine": 3, "engine": "pool-daemons"})["hosts"]
