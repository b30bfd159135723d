import subprocess
from ipaddress import IPv4Address, IPv4Interface

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from pool_addressing import ifcfg, ifupdown, netplan, network_manager, networkd, trial
from pool_addressing.plan import AddressError, Move, Resolver

OLD, NEW = IPv4Interface("192.168.56.101/24"), IPv4Interface("192.168.56.210/24")
RENUMBER = Move("eth1", OLD, NEW)
FROM_DHCP = Move("eth1", OLD, NEW, IPv4Address("192.168.56.1"), 100, Resolver(("192.168.56.2",), ("a.test", "b.test")))
OWN_NETPLAN = "/etc/netplan/zz-pool-eth1.yaml"


def test_ifupdown_changes_one_stanza():
    before = "iface eth0 inet dhcp\nauto eth1\niface eth1 inet dhcp\n\tpost-up true\n\niface eth1 inet6 auto\n"
    assert ifupdown.edit(before, FROM_DHCP).splitlines() == [
        "iface eth0 inet dhcp",
        "auto eth1",
        "iface eth1 inet static",
        "    address 192.168.56.210/24",
        "    gateway 192.168.56.1",
        "    metric 100",
        "    dns-nameservers 192.168.56.2",
        "    dns-search a.test b.test",
        "\tpost-up true",
        "",
        "iface eth1 inet6 auto",
    ]


def test_ifupdown_keeps_a_second_address_and_the_gateway():
    second = "iface eth1 inet static\n address 172.16.0.5/16\n"
    before = f"{second}iface eth1 inet static\n address 192.168.56.101\n netmask 255.255.255.0\n gateway 192.168.56.1\n"
    after = f"{second}iface eth1 inet static\n    address 192.168.56.210/24\n gateway 192.168.56.1\n"
    assert ifupdown.edit(before, RENUMBER) == after


def test_ifupdown_does_not_claim_other_interfaces():
    assert ifupdown.change({"interfaces": "iface eth10 inet dhcp\n# iface eth1 inet dhcp\n"}, RENUMBER) is None


def test_ifcfg_file_gives_the_shell_the_new_settings():
    files = {"/s/ifcfg-eth0": "BOOTPROTO=dhcp\n", "/s/ifcfg-lan": 'DEVICE="eth1"\nBOOTPROTO=dhcp\nMTU=1400\n'}
    written = ifcfg.change(files, FROM_DHCP).files
    assert list(written) == ["/s/ifcfg-lan"]
    script = written["/s/ifcfg-lan"] + 'echo "$BOOTPROTO $IPADDR/$PREFIX $GATEWAY $DNS1 $DOMAIN $MTU"'
    printed = subprocess.check_output(["sh", "-c", script], text=True)
    assert printed == "none 192.168.56.210/24 192.168.56.1 192.168.56.2 a.test b.test 1400\n"


def test_ifcfg_replaces_the_right_numbered_address():
    after = ifcfg.edit("IPADDR0=172.16.0.5\nPREFIX0=16\nIPADDR1=192.168.56.101\nNETMASK1=255.255.255.0\n", RENUMBER)
    kept, added = ["IPADDR0=172.16.0.5", "PREFIX0=16"], ["IPADDR1=192.168.56.210", "PREFIX1=24"]
    assert after.splitlines() == [*kept, "BOOTPROTO=none", "ONBOOT=yes", *added]


def test_networkd_narrows_a_wildcard_file_and_keeps_dhcpv6():
    change = networkd.change("[Match]\nName=e*\n[Network]\nDHCP=yes\n[Link]\nMTUBytes=1400\n", FROM_DHCP)
    assert " ".join(change.files["/etc/systemd/network/00-pool-eth1.network"].splitlines()[1:]).split() == [
        *("[Match]", "Name=eth1", "[Network]", "DHCP=ipv6", "[Link]", "MTUBytes=1400"),
        *("[Network]", "Address=192.168.56.210/24", "DNS=192.168.56.2", "Domains=a.test", "Domains=b.test"),
        *("[Route]", "Gateway=192.168.56.1", "Metric=100"),
    ]


def test_networkd_replaces_the_default_route_and_keeps_the_others():
    routes = "[Route]\nGateway=192.168.56.9\n[Route]\nDestination=10.0.0.0/8\nGateway=192.168.56.8\n"
    after = networkd.render(f"[Address]\nAddress={OLD}\nLabel=eth1:a\n{routes}", FROM_DHCP)
    assert f"[Address]\nAddress={NEW}\nLabel=eth1:a" in after
    assert [line for line in after.split() if "Gateway" in line] == ["Gateway=192.168.56.8", "Gateway=192.168.56.1"]


def test_netplan_takes_the_old_address_out_and_keeps_a_mac_address():
    cloud = f"network:\n ethernets:\n  eth1:\n   match: {{macaddress: 52:54:00:12:34:56}}\n   addresses: [{OLD}]\n"
    files = {"50-cloud.yaml": cloud, "60-nat.yaml": "network: {ethernets: {eth0: {dhcp4: yes}}}", "70-empty.yaml": ""}
    written = netplan.change(files, "eth1", RENUMBER).files
    assert {path: yaml.safe_load(text)["network"]["ethernets"] for path, text in written.items()} == {
        "50-cloud.yaml": {"eth1": {"match": {"macaddress": "52:54:00:12:34:56"}, "addresses": []}},
        OWN_NETPLAN: {"eth1": {"dhcp4": False, "addresses": [str(NEW)]}},
    }


def test_netplan_leaves_a_dhcp_file_as_it_is():
    written = netplan.change({"50.yaml": "network: {bonds: {eth1: {dhcp4: true}}}"}, "eth1", FROM_DHCP).files
    assert list(written) == [OWN_NETPLAN]
    assert yaml.safe_load(written[OWN_NETPLAN])["network"]["bonds"]["eth1"] == {
        "dhcp4": False,
        "addresses": [str(NEW)],
        "routes": [{"to": "0.0.0.0/0", "via": "192.168.56.1", "metric": 100}],
        "nameservers": {"addresses": ["192.168.56.2"], "search": ["a.test", "b.test"]},
    }


def test_netplan_refuses_an_entry_shared_with_other_interfaces():
    with pytest.raises(AddressError, match="may match several"):
        netplan.change({"50.yaml": "network: {ethernets: {all: {match: {name: 'e*'}}}}"}, "all", FROM_DHCP)


def test_network_manager_keeps_other_addresses_and_can_go_back():
    present = dict.fromkeys(network_manager.PROPERTIES, "") | {
        "ipv4.method": "manual",
        "ipv4.addresses": f"{OLD}, 172.16.0.5/16",
        "ipv4.gateway": "192.168.56.1",
    }
    change = network_manager.change("some-uuid", present, RENUMBER)
    made, undone = (dict(zip(c[0][5::2], c[0][6::2], strict=True)) for c in (change.start, change.revert))
    assert made == present | {"ipv4.addresses": f"{NEW},172.16.0.5/16", "connection.interface-name": "eth1"}
    assert undone == present


def test_words_reach_commands_unchanged_through_the_trial_script():
    words = ["", "a b", "$(false)", "'; exit 1", "*"]
    script = trial.script([["printf", "%s\\n", *words]])
    assert subprocess.check_output(["sh", "-c", script], text=True).splitlines() == words


@pytest.mark.parametrize(
    ("edit", "text"),
    [
        (ifupdown.edit, "iface eth1 inet dhcp\n"),
        (ifcfg.edit, "BOOTPROTO=dhcp\n"),
        (networkd.render, "[Network]\nDHCP=yes\n"),
        (
            lambda text, move: netplan.change({OWN_NETPLAN: text}, "eth1", move).files[OWN_NETPLAN],
            "network: {ethernets: {eth1: {}}}",
        ),
    ],
)
@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.lists(st.integers(102, 254), min_size=1, max_size=4, unique=True))
def test_after_any_moves_only_the_last_address_and_one_gateway_remain(edit, text, octets):
    old = OLD
    for octet in octets:
        new = IPv4Interface(f"192.168.56.{octet}/24")
        text = edit(text, Move("eth1", old, new, IPv4Address("192.168.56.9")))
        old = new
    assert (text.count("192.168.56."), text.count("192.168.56.9"), text.count(str(old.ip))) == (2, 1, 1)
