import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from installer.surveys import ADDRESSES, GROUPS, installed, plan, read

from pool_daemons.errors import PoolError

WITHOUT_WN2 = GROUPS | {"execute": ["wn1"]}


def refusal(*arguments, **changes):
    with pytest.raises(PoolError) as raised:
        plan(*arguments, **changes)
    return str(raised.value)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"system_version": "11"}, "debian 11 is not supported"),
        ({"system_ids": ["alpine"], "system_version": "3.20"}, "alpine 3.20 is not supported"),
        ({"architecture": "32-bit x86_64"}, "no wheels for 32-bit x86_64"),
        ({"free_mib": 12}, "has 12 MiB free"),
        ({"has_systemd": False}, "systemd is not running"),
        ({"clock_offset": [300, 302]}, "its clock is 299 s from the manager's"),
        ({"port_error": "address already in use"}, "-e pool_port=9619"),
        ({"foreign_path": "/etc/condor/condor_config"}, "did not put there"),
        ({"has_authority": True}, "another host is now the manager"),
        ({"addresses": ["192.0.2.11", "10.0.2.15"]}, "Set pool_address"),
        ({"uids": {"condor": 999}}, "condor has uid 999 here, not 113"),
        ({"uids": {"someone": 60712}}, "Set pool_reserved_uid to"),
        ({"installed_as": "elsewhere"}, "rename-node.yml"),
        ({"addresses": ["192.0.2.10"]}, "192.0.2.10 is also head's"),
        ({"addresses": ["192.0.2.10"], "machine_id": "id-head", "boot_id": "boot-head"}, "same machine as head"),
    ],
)
def test_a_host_that_is_not_fit_stops_the_run(change, message):
    refused = refusal(wn1=change)
    assert refused.startswith("wn1: ")
    assert message in refused


def test_a_slow_survey_is_not_taken_for_clock_skew():
    assert plan(wn1={"clock_offset": [-200, 1]})["out_of_reach"] == []


def test_a_taken_id_names_its_holder_and_one_that_is_free_everywhere():
    assert refusal(wn1={"uids": {"sshd": 113}}, wn2={"gids": {"lp": 114}}) == (
        "wn1: uid 113, wanted for condor, belongs to sshd. "
        "Set pool_uid and pool_gid to 115, which is free on every host."
    )


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.lists(st.sets(st.integers(113, 120)), min_size=3, max_size=3))
def test_the_suggested_id_always_works(taken):
    taken[0].add(113)
    hosts = {name: {"gids": {f"g{n}": n for n in numbers}} for name, numbers in zip(ADDRESSES, taken, strict=True)}
    suggested = int(refusal(**hosts).split("pool_gid to ")[1].split(",")[0])
    accounts = plan(read(everywhere={"pool_uid": suggested, "pool_gid": suggested}), **hosts)["hosts"]["wn2"][
        "accounts"
    ]
    assert accounts[0] == {"name": "condor", "uid": suggested, "gid": suggested, "kind": "daemon"}


def test_users_get_the_same_ids_everywhere():
    hosts = read(everywhere={"pool_users": [{"name": "old"}, {"name": "new"}, {"name": "set", "uid": 2001}]})
    planned = plan(hosts, wn1={"uids": {"old": 1500}}, wn2={"uids": {"other": 2000}})
    for host in planned["hosts"].values():
        users = {account["name"]: account["uid"] for account in host["accounts"] if account["kind"] == "user"}
        assert users == {"old": 1500, "new": 2002, "set": 2001}


def test_two_hosts_may_not_share_a_short_name_or_take_an_address_in_use():
    assert "wn2: wn1 is also wn1's" in refusal(read(wn2={"pool_hostname": "wn1.other.example"}))
    swapped = read(wn1={"pool_address": "192.0.2.12"}, wn2={"pool_address": "192.0.2.13"})
    assert "wn1: wn2 is using 192.0.2.12" in refusal(swapped)


@pytest.mark.parametrize(
    ("change", "packager", "packages"),
    [
        ({"python": {"version": "3.13", "has_venv": False}, "system_version": "13"}, "apt", ["python3.13-venv"]),
        ({"python": None, "system_ids": ["ubuntu", "debian"], "system_version": "22.04"}, "apt", ["python3.11-venv"]),
        ({"python": None, "system_ids": ["rocky", "rhel", "fedora"], "system_version": "9.4"}, "dnf", ["python3.11"]),
        ({}, "apt", []),
    ],
)
def test_python_comes_from_the_distribution_where_missing(change, packager, packages):
    host = plan(wn1=change)["hosts"]["wn1"]
    assert (host["packager"], host["packages"]) == (packager, packages)


def test_mail_needs_a_mailer():
    assert plan(read(everywhere={"pool_admin_email": "root"}))["hosts"]["wn1"]["packages"] == ["bsd-mailx"]


def test_an_unreachable_worker_stays_a_member_but_the_manager_must_answer():
    planned = plan(**installed(wn2=None))
    assert planned["out_of_reach"] == ["wn2"]
    assert planned["members"] == plan()["members"]
    assert "the manager cannot be reached" in refusal(head=None)


def test_limit_may_repair_a_host_but_not_add_one():
    assert list(plan(selected=["wn1"], **installed(wn2=None))["hosts"]) == ["wn1"]
    assert "without --limit" in refusal(selected=["wn1"], wn2=None)


@pytest.mark.parametrize("original_answers", [True, False])
def test_the_clone_is_renewed_and_never_its_original(original_answers):
    copied = {"installed_as": "wn2", "hostname": "wn2", "machine_id": "id-wn2", "ssh_keys": ["ssh-ed25519 KEYwn2"]}
    hosts = plan(**installed(wn1=copied, **({} if original_answers else {"wn2": None})))["hosts"]
    assert {name: (host["cloned_from"], host["shared_identity"]) for name, host in hosts.items() if name != "head"} == {
        "wn1": ("wn2", ["machine_id", "ssh_keys"]),
        **({"wn2": ("", [])} if original_answers else {}),
    }


def test_hosts_that_swap_names_are_renamed_and_keep_their_queues():
    planned = plan(purpose="rename", **installed(wn1={"installed_as": "wn2"}, wn2={"installed_as": "wn1"}))
    assert [host["cloned_from"] for host in planned["hosts"].values()] == ["", "", ""]
    assert planned["retired"] == ["wn2", "wn1"]


def test_what_a_host_says_of_itself_cannot_add_lines_to_the_others_files():
    assert (
        plan(wn1={"ssh_keys": ["ssh-ed25519 KEY\n@cert-authority * ssh-ed25519 KEY"]})["members"][1]["ssh_keys"] == []
    )


def test_only_an_upgrade_changes_a_running_hosts_release():
    stopped = installed(wn2={"running": False})
    assert [host["release"] for host in plan(**stopped)["hosts"].values()] == ["old", "old", "new-python3.11"]
    assert "upgrade.yml" in plan(**stopped)["notes"][0]
    assert {host["release"] for host in plan(purpose="upgrade", **stopped)["hosts"].values()} == {"new-python3.11"}


def test_a_host_dropped_from_the_inventory_is_remembered_until_it_is_removed():
    forgotten = plan(read(WITHOUT_WN2), **installed())
    assert "pool_node=wn2" in forgotten["notes"][-1]
    assert [member["name"] for member in forgotten["record"]] == ["head", "wn1", "wn2"]
    removed = plan(read(WITHOUT_WN2, {"pool_node": "wn2"}), "remove", **installed())
    assert (removed["retired"], [member["name"] for member in removed["record"]]) == (["wn2"], ["head", "wn1"])


@pytest.mark.parametrize(
    ("node", "message"),
    [([], "-e pool_node=NAME"), ("wn22", "Did you mean wn2?"), ("head", "no manager"), ("wn1,wn2", "no execute")],
)
def test_a_removal_that_makes_no_sense_is_refused(node, message):
    assert message in refusal(read(everywhere={"pool_node": node}), "remove", **installed())


def test_limit_may_not_hide_the_host_to_drain_or_the_manager_that_revokes_it():
    hosts = read(everywhere={"pool_node": "wn2"})
    assert "--limit leaves out head, wn2" in refusal(hosts, "remove", ["wn1"], **installed())
