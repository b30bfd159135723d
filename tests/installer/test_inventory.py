import re

import pytest
from installer.surveys import GROUPS, read

from pool_daemons.errors import PoolError
from pool_daemons.installer import PLAYBOOKS, variables


def test_hosts_and_groups_are_enough():
    head, wn1, _ = read()
    assert (head.roles, wn1.roles) == (["manager", "submit"], ["execute"])
    assert (head.settings["pool_uid"], head.settings["pool_port"], wn1.fqdn) == (113, 9618, "wn1")


def test_names_are_qualified_and_lower_cased_and_text_becomes_its_declared_type():
    hosts = read(
        everywhere={"pool_domain": "Lab.Example", "pool_port": "9700"}, wn2={"pool_hostname": "BIG.other.example"}
    )
    assert [host.fqdn for host in hosts] == ["head.lab.example", "wn1.lab.example", "big.other.example"]
    assert hosts[0].settings["pool_port"] == 9700


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"pool_domian": "lab.example"}, "head, wn1, wn2: no role reads pool_domian. Did you mean pool_domain?"),
        ({"POOL_PORT": 9700}, "Did you mean pool_port?"),
        ({"pool_adress_prefix": 24}, "Did you mean pool_address_prefix?"),
        ({"pool_password": "secret"}, "the manager makes its own"),
        ({"pool_domain": None}, "pool_domain is empty"),
        ({"pool_port": "high"}, "'pool_port' is of type str"),
        ({"pool_port": 70000}, "from 1 to 65535"),
        ({"pool_policy": "laptop"}, "dedicated, desktop"),
        ({"pool_address": "192.0.2.10/24"}, "one IPv4 address"),
        ({"pool_dir": "/opt/my pool"}, "pool_dir is '/opt/my pool'"),
        ({"pool_dir": "~/pool"}, "only a personal pool"),
        ({"pool_domain": "lab.example\nSTART = false"}, "letters, digits, hyphens and dots"),
        ({"pool_workgroup": 'a" || "b'}, "pool_workgroup is"),
        ({"pool_config": {"A B": 1}}, "not a knob's name"),
        ({"pool_config": {"START": "true \\"}}, "ends in a backslash"),
        ({"pool_users": [{"name": "--root"}]}, "a name in pool_users"),
        ({"pool_users": [{"name": "user1", "uid": 5}]}, "marks a system account"),
        ({"pool_users": [{"name": "user1", "wrkgroup": "a"}]}, "wrkgroup"),
        ({"pool_users": [{"name": "user1"}, {"name": "user1"}]}, "twice"),
        ({"pool_personal": True}, "this machine alone"),
    ],
)
def test_a_bad_variable_is_named(settings, message):
    with pytest.raises(PoolError) as raised:
        read(everywhere=settings)
    assert message in str(raised.value)


@pytest.mark.parametrize(
    ("groups", "message"),
    [
        ({"Manager": ["head"], "submit": ["head"], "execute": ["wn1"]}, "Rename the group Manager to manager"),
        (GROUPS | {"execute": []}, "the group execute has no host"),
        (GROUPS | {"manager": ["head", "wn1"]}, "one manager, not head and wn1"),
    ],
)
def test_a_bad_group_is_named(groups, message):
    with pytest.raises(PoolError, match=message):
        read(groups)


def test_a_pool_wide_variable_may_not_differ():
    with pytest.raises(PoolError, match="wn2: pool_uid differs from head's"):
        read(wn2={"pool_uid": 114})


def test_every_role_declares_its_variables_and_the_manual_lists_them():
    roles = list(PLAYBOOKS.glob("roles/*"))
    assert [role.name for role in roles if not (role / "meta/argument_specs.yml").exists()] == []
    assert {name for name in variables.defaults() if name.startswith("pool_")} <= set(variables.specifications())
    manual = "".join(page.read_text() for page in PLAYBOOKS.glob("docs/*.md"))
    assert [name for name in variables.specifications() if not re.search(rf"`{name}\b", manual)] == []
