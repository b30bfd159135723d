from ipaddress import IPv4Address, IPv4Interface

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pool_addressing.plan import (
    AddressError,
    Held,
    Move,
    Resolver,
    Wanted,
    held_addresses,
    is_fixed,
    parse_address,
    parse_resolver,
    plan_move,
)

NAT = Held("eth0", IPv4Interface("10.0.2.15/24"), leased=True)
LEASED = Held("eth1", IPv4Interface("192.168.56.101/24"), leased=True)
STATIC = LEASED._replace(leased=False)
ROUTE = {"dev": "eth1", "gateway": "192.168.56.1", "metric": 100}
RESOLVER = Resolver(("192.168.56.2",), ("lab.test",))


def want(address, **more):
    return Wanted(IPv4Address(address), **more)


def test_only_an_address_without_a_lease_is_fixed():
    links = [
        {"ifname": "eth0", "addr_info": [{"local": "10.0.2.15", "prefixlen": 24, "dynamic": True}]},
        {"ifname": "eth1", "addr_info": [{"local": "192.168.56.101", "prefixlen": 24}]},
        {},
    ]
    held = held_addresses(links)
    assert is_fixed(want("192.168.56.101"), held)
    assert not is_fixed(want("192.168.56.101", prefix=25), held)
    assert not is_fixed(want("10.0.2.15"), held)


def test_leaving_dhcp_keeps_what_the_lease_gave():
    assert plan_move(want("192.168.56.210"), [NAT, LEASED], [ROUTE], RESOLVER) == Move(
        "eth1", LEASED.address, IPv4Interface("192.168.56.210/24"), IPv4Address("192.168.56.1"), 100, RESOLVER
    )


def test_another_interfaces_gateway_is_not_taken():
    move = plan_move(want("192.168.56.210"), [NAT, LEASED], [{"dev": "eth0", "gateway": "10.0.2.2"}], RESOLVER)
    assert (move.interface, move.gateway) == ("eth1", None)


def test_a_static_interface_keeps_its_own_gateway_and_resolver():
    move = plan_move(want("192.168.56.210"), [STATIC], [ROUTE], RESOLVER)
    assert (move.gateway, move.resolver) == (None, Resolver())


def test_the_address_on_the_same_network_is_the_one_replaced():
    other = Held("eth1", IPv4Interface("172.16.0.5/16"), leased=False)
    assert plan_move(want("192.168.56.210"), [other, STATIC], [], RESOLVER).old == STATIC.address


@pytest.mark.parametrize(
    ("wanted", "message"),
    [
        (want("192.168.57.210"), "network of no interface .*eth1 has 192.168.56.101/24"),
        (want("192.168.57.210", interface="eth1"), "Set pool_address_prefix"),
        (want("192.168.57.210", interface="eth1", prefix=24), "Set pool_address_gateway"),
        (want("192.168.56.210", gateway=IPv4Address("10.0.2.2")), "outside 192.168.56.0/24"),
        (want("192.168.56.210", prefix=33), "from 1 to 32"),
        (want("192.168.56.255"), "first or last address"),
        (want("192.168.56.1"), "gateway's address"),
    ],
)
def test_doubtful_moves_are_refused(wanted, message):
    with pytest.raises(AddressError, match=message):
        plan_move(wanted, [NAT, STATIC], [ROUTE], RESOLVER)


def test_two_interfaces_on_one_network_need_a_choice():
    twin = Held("eth2", IPv4Interface("192.168.56.102/24"), leased=True)
    with pytest.raises(AddressError, match="several interfaces"):
        plan_move(want("192.168.56.210"), [LEASED, twin], [], RESOLVER)
    assert plan_move(want("192.168.56.102"), [LEASED, twin], [], RESOLVER).interface == "eth2"


@pytest.mark.parametrize("text", ["c-head", "192.168.56.210/24", "::1", "0.0.0.0", "224.0.0.1", "1.2.3.4; reboot"])
def test_what_is_not_a_hosts_address_is_refused(text):
    with pytest.raises(AddressError, match="pool_address is"):
        parse_address("pool_address", text)


def test_resolver_stubs_are_not_handed_on():
    text = "# nameserver 10.0.0.9\nnameserver 127.0.0.53\nnameserver 10.0.2.3\ndomain a.test\nsearch a.test b.test .\n"
    assert parse_resolver(text) == Resolver(("10.0.2.3",), ("a.test", "b.test"))


@settings(derandomize=True, deadline=None)
@given(st.integers(2, 254), st.permutations([NAT, LEASED]))
def test_a_planned_move_ends_fixed_and_spares_other_interfaces(octet, held):
    wanted = want(f"192.168.56.{octet}")
    move = plan_move(wanted, held, [ROUTE], RESOLVER)
    assert move.interface == "eth1"
    assert is_fixed(wanted, [Held(move.interface, move.new, leased=False)])
