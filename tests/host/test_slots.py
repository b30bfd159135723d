import os

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from pool_daemons.classad import parse
from pool_daemons.errors import SourceError
from pool_daemons.startd.host import describe_machine, slot_setting
from pool_daemons.startd.host.facts import MICROARCHITECTURE_LEVELS, processor_facts

PROPERTY = settings(derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])


def one_type(shares, count=1):
    return f"SLOT_TYPE_1 = {shares}\nNUM_SLOTS_TYPE_1 = {count}\n"


def amounts(machine):
    return [tuple(slot.amounts.values()) for slot in machine.slots]


def test_by_default_the_real_host_is_one_partitionable_slot(describe, tmp_path):
    machine = describe(f"NUM_CPUS = 0\nMEMORY =\nDISK =\nEXECUTE = {tmp_path}/not/yet\nUID_DOMAIN = lab.test")
    [slot], facts = machine.slots, machine.facts
    assert (slot.slot_id, slot.type_id, slot.partitionable) == (1, 0, True)
    assert slot.amounts == {name: facts[f"Total{name}"] for name in ("Cpus", "Memory", "Disk")}
    assert (facts["TotalCpus"], facts["TotalMemory"]) == (os.cpu_count(), facts["DetectedMemory"])
    assert 0 < facts["TotalDisk"] <= os.statvfs(tmp_path).f_blocks * os.statvfs(tmp_path).f_frsize / 1024
    assert (facts["OpSys"], facts["UidDomain"], facts["UtsnameRelease"]) == ("LINUX", "lab.test", os.uname().release)
    assert facts["KeyboardIdle"] <= facts["ConsoleIdle"] and facts["CondorLoadAvg"] == 0


def test_the_microarchitecture_is_the_highest_level_with_no_gap_below():
    first, second, _, fourth = MICROARCHITECTURE_LEVELS
    facts = processor_facts({"flags": " ".join(first | second | fourth), "cache size": "512 KB"})
    assert (facts["Microarch"], facts["has_avx512f"], facts["CpuCacheSize"]) == ("x86_64-v2", True, 512)
    assert len(processor_facts({"Features": "fp asimd"})) == 0


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("RESERVED_MEMORY = 96\nRESERVED_DISK = 10\nMAX_NUM_CPUS = 3", [(3, 4000, 89_760)]),
        ("NUM_SLOTS = 3\nMACHINE_RESOURCE_Seats = 7", [(1, 1365, 33_333, 3), *[(1, 1365, 33_333, 2)] * 2]),
        (one_type("1/8", 2), [(1, 512, 12_500)] * 2),
        (one_type("12.5 %"), [(1, 512, 12_500)]),
        (one_type("cpus=2") + "NUM_SLOTS = 2", [(2, 4096, 100_000)]),
        (one_type("mem=100", 3), [(1, 100, 33_333)] * 3),
        (one_type("Cpus = 1, 25%, disk=auto", 2), [(1, 1024, 50_000)] * 2),
        (one_type("c=1 ram=1 GB d=10M swap=1/4 gpus=0,"), [(1, 1024, 10_240)]),
        ("SLOT_TYPE_1 @=end\n cpus = 3\n memory = 1/2\n@end\nNUM_SLOTS_TYPE_1 = 1", [(3, 2048, 100_000)]),
        ("use feature : StaticSlots", [(1, 1024, 25_000)] * 4),
        ("use feature : PartitionableSlot(1, 50%)", [(2, 2048, 50_000)]),
        (
            one_type("auto", 2) + "SLOT_TYPE_10 = 1/2\nNUM_SLOTS_TYPE_10 = 1",
            [*[(1, 1024, 25_000)] * 2, (2, 2048, 50_000)],
        ),
    ],
)
def test_shares(describe, text, expected):
    assert amounts(describe(text)) == expected


@pytest.mark.parametrize(
    ("text", "clue"),
    [
        (one_type("cpus=3", 2), "2 x 3 processors are wanted, and 4 of 4 are left"),
        (one_type("memory=60%", 2), "MB of memory"),
        ("NUM_SLOTS = 8", "8 slot(s) must share the 4 processors"),
        ("NUM_SLOTS_TYPE_1 = 1000000000", "10000 slots"),
        ("NUM_SLOTS = -1", "10000 slots"),
        ("NUM_CPUS = -2", "at least 1"),
        ("RESERVED_MEMORY = 5000", "leaves none"),
        (one_type("cpus=two"), "cannot read 'cpus=two'"),
        (one_type("cpus=1/0"), "more than the whole"),
        (one_type("cpus=1.5"), "not a whole number"),
        (one_type("cpus=2G"), "has a unit"),
        (one_type("2"), "does not say of what"),
        (one_type("memroy=2"), "Did you mean Memory?"),
        (one_type("gpus=1"), "none were found"),
        ("MACHINE_RESOURCE_Memory = 2", "cannot be the name"),
        ("MACHINE_RESOURCE_Seats = -2", "0 or more"),
        ("MACHINE_RESOURCE_INVENTORY_Seats = /absent", "cannot run /absent"),
        ("MACHINE_RESOURCE_INVENTORY_Seats = /bin/true", "did not report DetectedSeats"),
        ("STARTD_ATTRS = a-b", "not a name"),
        ("Room = north wing\nSTARTD_ATTRS = Room", "not an expression"),
        ("STARTD_CRON_JOBLIST = a", "STARTD_CRON_a_EXECUTABLE is not set"),
        ("STARTD_CRON_a_PERIOD = often\nSTARTD_CRON_JOBLIST = a", "'often'"),
    ],
)
def test_a_mistake_names_its_line(describe, text, clue):
    with pytest.raises(SourceError) as caught:
        describe(text)
    assert caught.value.line == 6 and clue in str(caught.value)


def test_settings_for_one_slot_beat_those_for_its_type(configure):
    config = configure(
        one_type("1/4", 2)
        + """NUM_SLOTS_TYPE_2 = 1
        SLOT_TYPE_2_PARTITIONABLE = True
        START = Speed > 1
        SLOT_TYPE_1_START = True
        SLOT2_START = False
        STARTD_ATTRS = Speed, Unset
        SLOT3_STARTD_ATTRS = Room
        Room = "attic"
        Speed = 1
        SLOT_TYPE_1_Speed = 2
        SLOT1_Speed = 0"""
    )
    slots = describe_machine(config).slots
    assert [(slot.type_id, slot.partitionable) for slot in slots] == [(1, False), (1, False), (2, True)]
    assert [slot_setting(config, slot, "START") for slot in slots] == [True, False, parse("Speed > 1")]
    published = [[slot.attributes.get(name) for name in ("Speed", "Room", "Unset")] for slot in slots]
    assert published == [[0, None, None], [2, None, None], [1, "attic", None]]


def test_custom_resources_by_count_list_and_inventory(describe, script):
    report = """echo 'DetectedLasers = "l-1, l-2, l-3"'; echo 'Common = [Colour = "red"]'
        echo 'l_1 = [Watts = 5]'; echo 'l_3 = [Watts = 50]'; echo 'LaserFirmware = 7'"""
    machine = describe(
        f"""MACHINE_RESOURCE_Seats = $(NUM_CPUS) * 2
        MACHINE_RESOURCE_gpus = 0, 1, 2
        OFFLINE_MACHINE_RESOURCE_GPUs = 1
        MACHINE_RESOURCE_INVENTORY_Lasers = {script("lasers", report)}
        NUM_SLOTS_TYPE_1 = 1
        SLOT_TYPE_2 = seats=25%, lasers = 1 : member(Watts, {{5, 6}})
        NUM_SLOTS_TYPE_2 = 1"""
    )
    assert [slot.amounts["Seats"] for slot in machine.slots] == [6, 2]
    assert [slot.devices for slot in machine.slots] == [
        {"GPUs": ["0"], "Lasers": ["l-2", "l-3"]},
        {"GPUs": ["2"], "Lasers": ["l-1"]},
    ]
    assert dict(machine.device_properties["l-3"].items()) == {"Id": "l-3", "Colour": "red", "Watts": 50}
    names = ("TotalSeats", "DetectedLasers", "Lasers_Colour", "Lasers_Watts", "LaserFirmware")
    assert [machine.facts.get(name) for name in names] == [8, 3, "red", None, 7]


share = st.sampled_from(["auto", "0", "1", "2", "900", "1/3", "1/16", "10%", "100%"])
shares = st.dictionaries(st.sampled_from(["cpus", "memory", "disk", "tapes"]), share)


@PROPERTY
@given(st.lists(st.tuples(shares, st.integers(0, 3)), max_size=3))
def test_slots_never_hold_more_than_the_host_or_share_a_device(describe, types):
    text = "NUM_CPUS = 16\nMACHINE_RESOURCE_Tapes = a b c d e\n"
    for number, (wanted, count) in enumerate(types, 1):
        text += f"SLOT_TYPE_{number} = {', '.join(map('='.join, wanted.items()))}\nNUM_SLOTS_TYPE_{number} = {count}\n"
    try:
        machine = describe(text)
    except SourceError as error:
        assert "does not fit" in error.cause
        return
    assert len(machine.slots) == (sum(count for _, count in types) or 1)
    for name in ("Cpus", "Memory", "Disk", "Tapes"):
        assert sum(slot.amounts[name] for slot in machine.slots) <= machine.facts[f"Total{name}"]
    tapes = [tape for slot in machine.slots for tape in slot.devices["Tapes"]]
    assert len(set(tapes)) == len(tapes) == sum(slot.amounts["Tapes"] for slot in machine.slots)


@PROPERTY
@given(st.lists(st.sampled_from([*"=,/%:. 019G", "cpus", "mem", "gpus", "auto", "٣"]), max_size=8).map("".join))
def test_any_slot_type_gives_slots_or_names_its_line(describe, text):
    try:
        assert len(describe(one_type(text)).slots) == 1
    except SourceError as error:
        assert error.line == 6
