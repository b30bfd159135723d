import textwrap

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from pool_daemons.errors import PoolError
from pool_daemons.installer import PLAYBOOKS
from pool_daemons.installer.hosts import read_hosts
from pool_daemons.installer.lint import lint_inventory
from pool_daemons.installer.places import Places

SMALLEST = "[manager]\nhead\n[submit]\nhead\n[execute]\nwn1\n"


def write(directory, files, bom="", newline="\n"):
    for name, text in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(bom + textwrap.dedent(text), newline=newline)
    return directory / next(iter(files))


def found(directory, files, **how):
    findings = lint_inventory(write(directory, files, **how))
    return [f"{f.place.removeprefix(f'{directory}/')} {f.severity} {f.rule}" for f in findings]


@pytest.mark.parametrize("name", ["example", "lab/hosts.yml", "local"])
def test_our_own_inventories_are_clean(name):
    assert lint_inventory(PLAYBOOKS / "inventories" / name) == []


@pytest.mark.parametrize("how", [{}, {"bom": "\ufeff", "newline": "\r\n"}])
def test_each_mistake_in_an_ini_inventory_has_its_place(tmp_path, how):
    files = {
        "hosts": """\
            [manager]
            head pool_address=192.0.2.10 ansible_password=hunter2
            [submit]
            head
            [execute]
            wn1 pool_address=192.0.2.11 pool_port=many
            wn2 pool_address=192.0.2.11
            wn3 pool_address=192.0.20.13
            wn1.other.example
            [gateways]
            head
            [all:vars]
            pool_domian = lab.example
            """,
        "group_vars/all.yml": "# ours\npool_password: '{{ from_a_vault }}'\nansible_become_password: '{{ asked }}'\n",
        "group_vars/exeucte.yml": "pool_java: true\n",
        "host_vars/wn3/main.yml": "pool_policy: laptop\n",
    }
    assert found(tmp_path, files, **how) == [
        "group_vars/all.yml:2:1 error I03",
        "group_vars/exeucte.yml:1:1 warning I01",
        "host_vars/wn3/main.yml:1:1 error I05",
        "hosts:2:30 warning I03",
        "hosts:6:29 error I05",
        "hosts:7:5 error I02",
        "hosts:8:5 warning I02",
        "hosts:9:1 error I02",
        "hosts:10:2 warning I01",
        "hosts:13:1 error I04",
    ]


def test_a_knob_is_reported_where_the_inventory_sets_it(tmp_path):
    text = """\
        manager: {hosts: {head: }}
        submit: {hosts: {head: }}
        execute:
          vars:
            pool_config:
              START: KeyboardIdle > 600
          hosts:
            wn1:
            wn2:
              pool_config:
                START: (KeyboardIdle > 600
        """
    assert found(tmp_path, {"HOSTS.YML": text}) == ["HOSTS.YML:11:9 error C06"]


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("hosts", "[Manager]\nhead\n[submit]\nhead\n[execute]\nwn1\n", "hosts:1:2 error I01"),
        ("hosts", f"{SMALLEST}wn2 ansible_host=wn1\nwn3 ansible_host=wn1 ansible_port=2222\n", "hosts:7:5 error I02"),
        ("hosts", "[manager]\nhead oops\n", "hosts:1:1 error I06"),
        ("hosts.yml", "all:\n  hosts:\n\thead:\n", "hosts.yml:3:1 error I06"),
    ],
)
def test_an_unusable_inventory_is_one_finding(tmp_path, name, text, expected):
    assert found(tmp_path, {name: text}) == [expected]


def test_linting_runs_nothing_that_the_inventory_names(tmp_path):
    variables = f"pool_domain: '{{{{ other }}}}'\nother: \"{{{{ lookup('pipe', 'touch {tmp_path}/ran; echo a') }}}}\"\n"
    assert found(tmp_path, {"hosts": SMALLEST, "group_vars/all.yml": variables}) == []
    script = write(tmp_path, {"script": f"#!/bin/sh\ntouch {tmp_path}/ran\n"})
    script.chmod(0o755)
    assert [finding.rule for finding in lint_inventory(script)] == ["I06"]
    assert not (tmp_path / "ran").exists()
    assert read_hosts(tmp_path / "hosts")[0].fqdn == "head.a"


def test_hosts_come_with_their_logins(tmp_path):
    variables = "me: admin\nansible_user: '{{ me }}'\nansible_ssh_common_args: -F 'my config'\npool_domain: lab.test\n"
    hosts = f"{SMALLEST}[checkpoint]\n192.0.2.9 ansible_port=2222\n[gateway]\nwn1\n"
    store, head, worker = read_hosts(write(tmp_path, {"hosts": hosts, "group_vars/all.yml": variables}))
    assert (store.roles, store.fqdn, store.ssh_port) == (["checkpoint"], None, 2222)
    assert (head.fqdn, head.ssh_user, head.ssh_options) == ("head.lab.test", "admin", ["-F", "my config"])
    assert worker.roles == ["submit", "execute", "gateway"]
    with pytest.raises(PoolError, match="there is no inventory"):
        read_hosts(tmp_path / "missing")


NAMES = st.sampled_from(["a", "b", "c", "pool_port", "pool_dir"])


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.dictionaries(NAMES, st.recursive(st.integers(), lambda inner: st.dictionaries(NAMES, inner))), st.booleans())
def test_every_place_in_yaml_is_where_its_name_stands(tmp_path_factory, document, flow):
    path = tmp_path_factory.mktemp("places") / "hosts.yml"
    path.write_text(yaml.safe_dump(document, default_flow_style=flow))
    places, lines = Places([str(path)]), path.read_text().splitlines()
    assert set(document) <= set(places.by_name)
    for name, mentions in places.by_name.items():
        assert all(lines[mention.line - 1][mention.column - 1 :].startswith(f"{name}:") for mention in mentions)
