import pytest

from pool_daemons import classad
from pool_daemons.config import from_text, knobs, templates
from pool_daemons.errors import PoolError

NOW = 100_000
EVERY = [f"{category}:{name}" for category in templates.CATEGORIES for name in templates.in_category(category)]


def verdict(text, knob, **attributes):
    return classad.evaluate(from_text(text).expression(knob), classad.Ad(attributes), now=NOW)


@pytest.mark.parametrize("name", EVERY)
def test_every_template_gives_valid_settings_or_says_why_not(name):
    config = from_text(f"use {name}(1, 2, 3, 4, 5)\n1 = true\nNETWORK_HOSTNAME = a.pool.test")
    assert len(config.names()) > 2 or config.warnings
    for setting in config.names():
        knob = knobs.matching(setting.lower())
        if knob and knob.kind == "expression" and config.get(setting):
            assert config.expression(setting) is not None


@pytest.mark.parametrize(
    ("text", "knob", "value"),
    [
        ("use role:submit, Execute", "DAEMON_LIST", "MASTER SCHEDD STARTD"),
        ("AUTO_USE_ROLE_Submit = 2 > 1", "DAEMON_LIST", "MASTER SCHEDD"),
        ("use FEATURE : PartitionableSlot", "SLOT_TYPE_1", "100%"),
        ("use FEATURE : StaticSlots(3), PartitionableSlot(2, cpus=4, mem=1)", "SLOT_TYPE_2", "cpus=4, mem=1"),
        ('use FEATURE : StartdCronPeriodic(P, 5m, /p, "a, b" $(HOUR))', "STARTD_CRON_P_ARGS", '"a, b" 3600'),
        ("use FEATURE : StartdCronOneShot(A, /a) StartdCronContinuous(B, /b)", "STARTD_CRON_JOBLIST", "A B"),
        ("use SECURITY : Recommended(pool)", "ALLOW_DAEMON", "pool@* condor@password"),
    ],
)
def test_arguments(text, knob, value):
    assert from_text(text).text(knob) == value


def test_a_setting_is_traced_to_its_use_line():
    assert from_text("\nuse ROLE : get_htcondor_submit").source("DAEMON_LIST") == (
        "<text>, line 2, use ROLE:get_htcondor_submit"
    )


@pytest.mark.parametrize(
    ("request_", "cause"),
    [
        ("ROLE : Excute", "Did you mean Execute"),
        ("COLOUR : Blue", "ROLE, FEATURE"),
        ("ROLE Execute", "colon"),
        ("FEATURE : StaticSlots(1", "cannot read"),
        ("FEATURE : StartdCronPeriodic(P)", "more arguments"),
    ],
)
def test_mistakes(request_, cause):
    with pytest.raises(PoolError, match=f"^<text>, line 2: .*{cause}"):
        from_text(f"\nuse {request_}")


@pytest.mark.parametrize("text", ["use POLICY : Desktop", "START = $(UWCS_START)"])
@pytest.mark.parametrize(("idle", "load", "starts"), [(5000, 0.1, True), (30, 0.1, False), (5000, 2.0, False)])
def test_a_desktop_starts_jobs_only_when_left_alone(text, idle, load, starts):
    assert verdict(text, "START", KeyboardIdle=idle, LoadAvg=load, CondorLoadAvg=0.0, State="Unclaimed") is starts


@pytest.mark.parametrize(("day", "hour", "starts"), [(2, 12, False), (2, 20, True), (6, 12, True)])
def test_working_hours(day, hour, starts):
    assert verdict("use POLICY : Desktop_Hours(9, 18, 1, 5)", "START", ClockDay=day, ClockMin=hour * 60) is starts


@pytest.mark.parametrize(("memory", "disk", "subcode"), [(20, 5, 102), (5, 20, 104), (5, 5, classad.UNDEFINED)])
def test_holds_combine(memory, disk, subcode):
    text = "use POLICY : Hold_If_Memory_Exceeded, Hold_If_Disk_Exceeded"
    slot = {"JobUniverse": 5, "Memory": 10, "Disk": 10, "MemoryUsage": memory, "DiskUsage": disk}
    assert verdict(text, "WANT_HOLD_SUBCODE", **slot) == subcode
    assert verdict(text, "WANT_HOLD", **slot) is verdict(text, "PREEMPT", **slot) is (memory != disk)
