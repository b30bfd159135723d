"""An execute host against the pool. The test holds the host's key, and says whatever it likes."""

import contextlib
import itertools
import os
import random
import ssl

import pytest
from access.callers import HELD_JOB, Line, Ours, Theirs, file_stream, tls_context
from gateway.gateway_site import LAPTOP
from pools import until

from pool_daemons.errors import PoolError
from pool_daemons.keys import authority
from pool_daemons.wire.framing import MAX_FRAME_BYTES, preamble

ports = itertools.count(10_000)


class Rogue(Ours):
    def __init__(self, site, keys):
        self.site, self.port = site, next(ports)  # the schedd goes on calling earlier ones
        self.name = f"rogue{self.port}.pool.test"
        authority.enroll(site.head.keys, keys, self.name, ["execute"])
        super().__init__(site.outside, "root", keys=keys)
        self.opened = contextlib.ExitStack()

    def change(self, kind, name, attributes):
        address = f"<{LAPTOP}:{self.port}?alias={self.name}>"
        ad = {"MyType": kind, "Name": name, "Machine": self.name, "MyAddress": address}
        return {"kind": kind, "name": name, "attributes": ad | attributes}

    def advertise(self, kind, name, **attributes):
        collector = self.opened.enter_context(self.dial("collector"))
        collector.request("Advertise", changes=[self.change(kind, name, attributes)])
        return collector

    def claimed_for(self, job, **lies):
        """Ada submits the job, and the schedd claims this host's slot for it."""
        slot = {"Name": f"slot1@{self.name}", "State": "Unclaimed", "Requirements": True}
        slot |= {"Cpus": 1, "Memory": 1000, "Disk": 1000}
        with self.host.socket("root") as listener:
            listener.bind((LAPTOP, self.port))
            listener.listen()
            self.advertise("Machine", slot["Name"], **slot)
            wanted = {"Requirements": (f'TARGET.Machine == "{self.name}"',)}
            self.job = Ours(self.site.head, "ada").submit(job | wanted)
            self.schedd = self._answer(listener)
        self.schedd.tell("Attached", runs=[])
        self.schedd.tell("Claimed", claim=self.schedd.next_of("Claim")["claim"], slot=slot | lies, as_owner=False)
        self.run = f"{self.job}.0.1"

    def start(self, job):
        self.claimed_for(job)
        self.schedd.next_of("Start")
        self.schedd.tell("Started", run=self.run, at=0, scratch="")

    def return_files(self, files):
        self.schedd.tell("Ended", run=self.run, how="exited", has_files=True)
        self.schedd.tell("Chunk", stream=self.schedd.next_of("SendOutputs")["stream"], data=file_stream(files))

    def _answer(self, listener):
        (connection := listener.accept()[0]).settimeout(60)
        connection.recv(len(preamble("startd")))
        secure = tls_context(ssl.PROTOCOL_TLS_SERVER, self.keys).wrap_socket(connection, server_side=True)
        return self.opened.enter_context(Line(secure))


@pytest.fixture
def rogue(site, tmp_path):
    rogue = Rogue(site, tmp_path)
    with rogue.opened:
        yield rogue


def test_a_worker_changes_no_job_and_sees_no_environment_whoever_it_says_is_asking(site, rogue):
    job = Ours(site.head, "ada").submit(HELD_JOB | {"Environment": "KEY=hush"})
    for rogue.asker in ({}, {"user": "ada", "uid": 2001}, {"user": "root", "uid": 0}):
        assert len(seen := rogue.jobs()) == 1 and "hush" not in repr(seen)
        for attempt, argument in ((rogue.submit, HELD_JOB), (rogue.remove, job)):
            with pytest.raises(PoolError, match="does not have the submit role"):
                attempt(argument)


def test_a_worker_neither_administers_nor_stands_in_for_another_daemon(rogue):
    vouch = {"user": "ada", "origin": LAPTOP, "method": "FS", "levels": ["WRITE"]}
    for daemon, kind, fields, reason in (
        ("master", "Control", {"action": "off"}, "manager role"),
        ("master", "Relay", {"daemon": "startd", "address": "192.0.2.2"}, "only for its own"),
        ("negotiator", "SetPriority", {"change": "reset_all"}, "manager role"),
        ("negotiator", "Demands", {"schedd": rogue.name, "demands": []}, "submit role"),
        ("collector", "Subscribe", {}, "manager role"),
        ("schedd", "Vouch", vouch, "speak for anyone else"),
    ):
        with pytest.raises(PoolError, match=reason):
            rogue.request(daemon, kind, **fields)


def test_a_worker_advertises_only_its_own_slots(site, rogue):
    for kind, name, lies in (
        ("Scheduler", rogue.name, {}),
        ("Machine", "slot1@worker.pool.test", {}),
        ("Machine", rogue.name, {"Machine": "worker.pool.test"}),
        ("Machine", rogue.name, {'Machine = "worker.pool.test" ?: X': 1}),
        ("Machine", rogue.name, {"MyAddress": "<192.0.2.2:9618?alias=worker.pool.test>"}),
        ("Machine", rogue.name, {"MyAddress": f"<{LAPTOP}:{'9' * 5000}>"}),
    ):
        with pytest.raises(PoolError, match=r"no role|advertised|not an address"):
            rogue.advertise(kind, name, **lies)
    assert {slot["Machine"] for slot in site.root.slots()} == {"worker.pool.test"}


@pytest.mark.parametrize("name", [b"../planted", b"/srv/home/ada/planted", b"a/../../planted"])
def test_a_worker_writes_nothing_outside_the_initial_directory(site, rogue, name):
    site.head.run("ada", "mkdir", "work")
    rogue.start(site.shell_job("ada", "", Iwd="/srv/home/ada/work", Cmd="../job.sh"))
    rogue.return_files({name: b"planted"})
    assert "not allowed" in site.ad_once(rogue.job, status=5)["HoldReason"]
    assert not list(site.head.files.glob("**/planted"))


def test_a_worker_plants_no_login_key_in_a_home_directory(site, rogue):
    rogue.start(site.shell_job("ada", ""))
    rogue.return_files({b".ssh/authorized_keys": b"key"})
    site.ad_once(rogue.job, status=4)
    assert sorted(os.listdir(site.home("ada"))) == ["condor.ssh", "job.sh"]


def test_a_worker_returns_no_files_for_a_job_that_ran_in_place(site, rogue):
    rogue.start(site.shell_job("ada", "", ShouldTransferFiles="NO"))
    rogue.schedd.tell("Ended", run=rogue.run, how="exited", has_files=True)
    while (reply := rogue.schedd.receive()["type"]) != "Forget":
        assert reply != "SendOutputs"


@pytest.mark.parametrize(
    ("name", "text", "lie"),
    [
        ("TransferInput", "job.$$(Arch)", "sh,private"),
        ("TransferInput", '$$([strcat("", TARGET.Arch)])', "/srv/home/ada/private"),
        ("Out", "$$(Arch)", ".profile"),
    ],
)
def test_a_worker_does_not_choose_which_of_the_owners_files_travel(site, rogue, name, text, lie):
    site.head.write("home/ada/private", "hush", "ada")
    rogue.claimed_for(site.shell_job("ada", "", **{name: text}), Arch=lie)
    until(lambda: site.ad(rogue.job)["JobStatus"] != 1)
    assert "file name" in site.ad(rogue.job).get("HoldReason", "it runs")


def test_a_worker_ends_no_run_of_another(site, rogue):
    other = Ours(site.head, "bob").submit(site.shell_job("bob", "exec sleep 600"))
    site.ad_once(other, status=2)
    rogue.start(site.shell_job("ada", ""))
    rogue.schedd.tell("Ended", run=f"{other}.0.1", how="exited")
    assert rogue.schedd.next_of("Forget")["run"] == f"{other}.0.1"
    assert site.ad(other)["JobStatus"] == 2


@pytest.mark.parametrize(
    "lies",
    [{"Name": ('"\\377"',)}, {"AssignedGPUs": ('"\\377"',)}, {"Name": "x" * 2**23}],
    ids=lambda lies: ascii(lies)[:20],
)
def test_a_workers_odd_slot_is_not_stored(site, rogue, lies):
    rogue.claimed_for(site.shell_job("ada", ""), **lies)
    rogue.schedd.next_of("Start")
    assert len(repr(site.ad(rogue.job))) < 10_000


def test_a_workers_long_reason_is_cut_short(site, rogue):
    rogue.start(site.shell_job("ada", ""))
    rogue.schedd.tell("Ended", run=rogue.run, how="evicted", reason="x" * 2**23)
    assert len(until(lambda: site.ad(rogue.job).get("VacateReason"))) < 10_000


def test_a_removed_host_is_shut_out_of_every_daemon_and_both_doors(site, rogue):
    collector, reader = rogue.advertise("DaemonMaster", rogue.name), Theirs(site.outside, "root", anonymous=True)
    assert reader.slots() and rogue.slots()
    authority.revoke(site.head.keys, rogue.name)
    site.head.run("root", "condor_reconfig")
    with pytest.raises(PoolError):
        collector.next_of("nothing")

    def refusal(daemon):
        try:
            rogue.request(daemon, "Ping")
        except PoolError as error:
            return "revoked" in str(error)

    until(lambda: all(map(refusal, ("master", "collector", "negotiator", "schedd"))))
    with pytest.raises(PoolError, match="DENIED"):
        reader.slots()


def test_odd_slots_stop_no_matching(site, rogue):
    names = (
        "State Activity Cpus Memory Disk GPUs AvailableGPUs MachineResources SlotWeight SlotID Rank CurrentRank JobId"
    )
    names += " Requirements PublicClaimId AccountingGroup RemoteUser RemoteOwner RemoteScheddName ConcurrencyLimits"
    names += " PartitionableSlot DynamicSlot TotalSlotCpus Arch OpSys FileSystemDomain"
    odd = [True, 0, -1, 2**63 - 1, 1e308, float("inf"), float("nan"), "", "\0", "a:b,:,.@"]
    odd += [(text,) for text in ('"\\377"', "error", "{1, {}}", "[a = 1]", "time()", "eval(Name)", "-Rank")]
    chance, collector = random.Random(0), rogue.advertise("DaemonMaster", rogue.name)
    waiting = Ours(site.head, "bob").submit(HELD_JOB | {"JobStatus": 1, "Requirements": ("TARGET.Memory < 0",)})
    for number in range(300):
        slot = {"State": chance.choice(["Claimed", "Unclaimed"]), "Requirements": True, "PublicClaimId": str(number)}
        slot |= {
            "Cpus": 1,
            "Memory": 100,
            "Disk": 100,
            "AccountingGroup": "ada@pool.test",
            "RemoteUser": "ada@pool.test",
        }
        slot |= {name: chance.choice(odd) for name in chance.sample(names.split(), 3)}
        collector.tell("Advertise", changes=[rogue.change("Machine", f"slot{number}@{rogue.name}", slot)])
    collector.request("Ping")
    assert len(Theirs(site.head, "ada").slots()) > 300
    for command in (["condor_status"], ["condor_userprio", "-allusers"], ["condor_q", "-better-analyze", waiting]):
        site.head.run("bob", *command)
    only_there = ('TARGET.Machine == "worker.pool.test"',)
    assert site.output_of("ada", "echo ran", Requirements=only_there) == "ran\n"


def test_a_workers_false_usage_can_be_traced_and_undone(site, rogue):
    def account(attribute):
        said = site.head.run("root", "condor_userprio", "-allusers", "-af", "Name", attribute)
        return float(dict(map(str.split, said.splitlines())).get("victim@pool.test", "nan"))

    claim = {"State": "Claimed", "PublicClaimId": "made up", "AccountingGroup": "victim@pool.test", "Cpus": 1e308}
    rogue.advertise("Machine", f"slot1@{rogue.name}", **claim)
    until(lambda: account("WeightedResourcesUsed") == 10**10)
    charged = ("-constraint", 'AccountingGroup == "victim@pool.test"', "-af", "Machine")
    assert site.head.run("root", "condor_status", *charged) == f"{rogue.name}\n"
    authority.revoke(site.head.keys, rogue.name)
    site.head.run("root", "condor_reconfig")
    until(lambda: account("WeightedResourcesUsed") == 0)
    site.head.run("root", "condor_userprio", "-setprio", "victim@pool.test", "0.5")
    assert account("Priority") == 0.5 * account("PriorityFactor")


def test_a_worker_gets_no_more_room_in_a_daemon_by_making_up_users(site, rogue):
    almost = MAX_FRAME_BYTES.to_bytes(4) + bytes(MAX_FRAME_BYTES - 1)
    with contextlib.ExitStack() as stack:
        for number in range(33):
            rogue.asker = {"user": f"user{number}", "uid": 5000 + number}
            (line := stack.enter_context(rogue.dial("collector"))).socket.settimeout(3)
            with contextlib.suppress(OSError):
                line.socket.sendall(almost)
        with pytest.raises(PoolError, match=f"{rogue.name} with its users would take over 512 MiB"):
            line.receive()
        assert Ours(site.head, "ada").slots()


def test_a_workers_growing_ad_is_refused_before_it_is_too_large_to_pass_on(site, rogue):
    collector = rogue.advertise("Machine", name := f"slot1@{rogue.name}")
    for number in range(8):
        collector.tell("Advertise", changes=[rogue.change("Machine", name, {f"Part{number}": "x" * 2**20})])
    with pytest.raises(PoolError, match=f"the ad of {name} would be over 8 MiB"), collector:
        collector.receive()
    until(lambda: {slot["Machine"] for slot in site.root.slots()} == {"worker.pool.test"})


def test_a_workers_ads_share_one_limit_over_all_its_connections(site, rogue):
    with pytest.raises(PoolError, match=f"the ads of {rogue.name} would take over 512 MiB"):
        for number in range(100):
            rogue.advertise("DaemonMaster", f"{number}@{rogue.name}", Bulk="x" * 7 * 2**20)
    assert site.output_of("ada", "echo ran") == "ran\n"
