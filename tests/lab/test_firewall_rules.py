import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pool_firewalls import firewalld, nftables, ufw
from pool_firewalls.openings import FirewallError, Opening, to_networks, wanted

HEAD, WORKER = Opening("192.168.56.210", 9618), Opening("192.168.56.211", 9618)
SSH_RULE = 'rule family="ipv4" source address="192.168.56.1" port port="22" protocol="tcp" accept'


@pytest.mark.parametrize("source", ["0.0.0.0", "10.0.0.0/8", "any", "", "10.0.0.1 accept; flush ruleset"])
def test_only_single_hosts_are_let_in(source):
    with pytest.raises(FirewallError, match="Correct that host's pool_address"):
        wanted([source], [9618])


@pytest.mark.parametrize("port", [0, 65536])
def test_impossible_ports_are_refused(port):
    with pytest.raises(FirewallError, match="from 1 to 65535"):
        wanted([HEAD.source], [port])


def zone(header, interfaces="", rules=()):
    listed = "".join(f"\t{rule}\n" for rule in rules)
    return f"{header}\n  target: default\n  interfaces: {interfaces}\n  sources: \n  rich rules: \n{listed}\n"


def test_firewalld_opens_the_default_zone_and_those_in_use():
    idle = zone("dmz") + zone("public")
    planned = firewalld.commands({HEAD}, "public", idle + zone("work (active)", "eth1"), idle + zone("work"))
    assert [command[1:-1] for command in planned] == [
        ["--zone=public"],
        ["--zone=work"],
        ["--permanent", "--zone=public"],
        ["--permanent", "--zone=work"],
    ]
    assert {command[-1] for command in planned} == {f"--add-rich-rule={firewalld.rule(HEAD)}"}


def test_firewalld_closes_to_a_removed_host_in_an_idle_zone_too():
    saved = zone("dmz", rules=[SSH_RULE, firewalld.rule(HEAD), firewalld.rule(WORKER)])
    assert firewalld.commands({HEAD}, "public", "", saved) == [
        ["firewall-cmd", "--permanent", "--zone=dmz", f"--remove-rich-rule={firewalld.rule(WORKER)}"]
    ]


def test_ufw_leaves_the_administrators_rules_alone():
    added = f"ufw allow 22/tcp\nufw deny from {HEAD.source} to any port 9618 proto tcp\n"
    added += f"ufw allow from {WORKER.source} to any port 9618 proto tcp comment 'mine'\n"
    assert ufw.commands({HEAD, WORKER}, added) == []
    assert ufw.commands(set(), added) == []


OPENINGS = st.sets(
    st.builds(Opening, st.sampled_from([f"10.0.0.{n}" for n in (1, 11, 2)]), st.sampled_from([961, 9618]), st.just(0))
)


@settings(derandomize=True, deadline=None)
@given(OPENINGS, OPENINGS)
def test_ufw_and_firewalld_change_exactly_the_difference(before, after):
    added = "".join(
        f"ufw allow from {o.source} to any port {o.port} proto tcp comment 'pool-daemons'\n" for o in before
    )
    planned = ufw.commands(after, added)
    assert {Opening(c[3], int(c[7])) for c in planned if c[1] == "allow"} == after - before
    assert {Opening(c[4], int(c[8])) for c in planned if c[1] == "delete"} == before - after

    listing = zone("public", rules=[SSH_RULE, *map(firewalld.rule, before)])
    assert {word for command in firewalld.commands(after, "public", listing, "") for word in command[2:]} == {
        *(f"--add-rich-rule={firewalld.rule(opening)}" for opening in after - before),
        *(f"--remove-rich-rule={firewalld.rule(opening)}" for opening in before - after),
    }


def chain(table, name, family="inet", **details):
    return {"chain": {"family": family, "table": table, "name": name, **details}}


def rule(table, name, *steps, **details):
    return {"rule": {"family": "inet", "table": table, "chain": name, "expr": list(steps), **details}}


def test_nftables_finds_every_chain_that_can_refuse():
    entries = [
        chain("strict", "input", hook="input", policy="drop"),
        chain("strict", "forward", hook="forward", policy="drop"),
        chain("open", "input", hook="input", policy="accept"),
        chain("indirect", "input", hook="input", policy="accept"),
        chain("indirect", "last"),
        rule("indirect", "input", {"vmap": {"data": {"set": [["eth0", {"goto": {"target": "last"}}]]}}}),
        rule("indirect", "last", {"reject": None}),
        chain("six", "input", family="ip6", hook="input", policy="drop"),
        chain("firewalld", "filter_INPUT", hook="input", policy="drop"),
        chain("filter", "INPUT", family="ip", hook="input", policy="drop"),
    ]
    ruleset = nftables.Ruleset({"nftables": entries})
    assert [guard.table for guard in ruleset.guards(ufw_running=True)] == ["strict", "indirect"]
    assert [guard.table for guard in ruleset.guards(ufw_running=False)] == ["strict", "indirect", "filter"]


def test_nftables_replaces_only_its_own_rule_and_only_when_it_differs():
    matches = ({"match": {"right": {"set": [HEAD.source, WORKER.source]}}}, {"match": {"right": 9618}})
    entries = [
        chain("filter", "input", hook="input", policy="drop"),
        rule("filter", "input", *matches, {"accept": None}, comment="pool-daemons", handle=7),
        rule("filter", "input", {"match": {"right": 22}}, {"accept": None}, handle=3),
    ]
    ruleset = nftables.Ruleset({"nftables": entries})
    guards = ruleset.guards(ufw_running=False)
    assert nftables.live_script({HEAD, WORKER}, ruleset, guards) == ""
    assert nftables.live_script(set(), ruleset, guards) == "delete rule inet filter input handle 7"
    assert nftables.live_script({HEAD}, ruleset, guards) == (
        "delete rule inet filter input handle 7; "
        'insert rule inet filter input ip saddr { 192.168.56.210 } tcp dport { 9618 } accept comment "pool-daemons"'
    )


def test_networks_and_ranges_are_read_back_as_they_were_written():
    opened = to_networks(["10.0.0.0/8"], 9618) | to_networks([HEAD.source], 1024, 65535)
    network, ports = {"prefix": {"addr": "10.0.0.0", "len": 8}}, {"range": [1024, 65535]}
    entries = [
        chain("filter", "input", hook="input", policy="drop"),
        rule("filter", "input", {"match": {"right": network}}, {"match": {"right": 9618}}, comment="pool-daemons"),
        rule("filter", "input", {"match": {"right": HEAD.source}}, {"match": {"right": ports}}, comment="pool-daemons"),
    ]
    ruleset = nftables.Ruleset({"nftables": entries})
    assert nftables.live_script(opened, ruleset, ruleset.guards(ufw_running=False)) == ""
    added = "".join(f"{' '.join(command[:-1])} '{command[-1]}'\n" for command in ufw.commands(opened, ""))
    assert "port 1024:65535 proto" in added
    assert ufw.commands(opened, added) == []


def test_a_chains_name_cannot_become_a_command():
    with pytest.raises(FirewallError, match="cannot name"):
        nftables.drop_in({HEAD}, [nftables.Chain("inet", "a; flush ruleset", "input")], "/usr/sbin/nft")
