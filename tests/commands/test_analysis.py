import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pool_daemons.analysis import never_runs
from pool_daemons.analysis.diagnosis import Diagnosis, Pool, slot_verdict
from pool_daemons.classad import Ad, parse


def ad(**attributes):
    return Ad({name: parse(value) if isinstance(value, str) else value for name, value in attributes.items()})


def slot(name="slot1", **attributes):
    usual = {"Name": f'"{name}@node"', "State": '"Unclaimed"', "OpSys": '"LINUX"', "Cpus": 4, "Memory": 4096}
    return ad(**usual | attributes)


def busy_slot(user):
    return [
        slot(Cpus=0, Memory=0, TotalSlotCpus=4, TotalSlotMemory=4096),
        slot("slot1_1", DynamicSlot=True, State='"Claimed"', RemoteUser=f'"{user}"'),
    ]


def job(requirements="true", **attributes):
    usual = {"JobStatus": 1, "JobUniverse": 5, "User": '"me@site"', "RequestCpus": 1, "RequestMemory": 128}
    return ad(Requirements=requirements, **usual | attributes)


@pytest.mark.parametrize(
    ("waiting", "expected"),
    [
        (
            job(RequestMemory=65536),
            ["Memory >= RequestMemory (65536 MB)", "most on offer is 8192 MB", "request_memory"],
        ),
        (job("TARGET.Cpus >= RequestCpus", RequestCpus=9), ["most on offer is 4;", "lower request_cpus"]),
        (job("1024 > Memory"), ["least on offer is 4096 MB"]),
        (job(RequestGPUs=1), ["no slot has any GPUs", "remove request_gpus"]),
        (job("Memroy > 5"), ["no slot has the attribute Memroy", "did you mean Memory?"]),
        (job('OpSys == "LINUS_"'), ['offer "LINUX" or "OSX"']),
        (job('OpSys == "LINUXX"'), ['did you mean "LINUX"?']),
        (job('regexp("^WIN", OpSys)'), ['OpSys is "LINUX" or "OSX"']),
        (job("false"), ["false whatever the slot"]),
        (job('OpSys == "LINUX" && Memory > 5000'), ['most on offer where OpSys == "LINUX" is 4096 MB']),
    ],
)
def test_warning_names_the_clause_and_the_nearest_offer(waiting, expected):
    (warning,) = never_runs(waiting, [slot(), slot("slot2", OpSys='"OSX"', Memory=8192)])
    for words in expected:
        assert words in warning


@pytest.mark.parametrize(
    ("waiting", "slots"),
    [
        (job(RequestCpus=4), busy_slot("other")),
        (job(), [slot(Start=False)]),
        (job(RequestGPUs=0), [slot()]),
        (job("KeyboardIdle > 900"), [slot(KeyboardIdle=3)]),
        (job("time() > 9999999999"), [slot()]),
        (job("false", JobUniverse=12), []),
        (
            job("countMatches(MY.RequireGPUs, TARGET.AvailableGPUs) >= 1", RequireGPUs="Capability > 7"),
            [slot(GPUs=0, TotalSlotGPUs=1, AvailableGPUs="{}")],
        ),
    ],
)
def test_no_warning_for_a_job_that_may_run_later(waiting, slots):
    assert never_runs(waiting, slots) == []


def test_dynamic_slots_offer_nothing():
    assert "no slots" in never_runs(job(), [slot(DynamicSlot=True)])[0]


SIZES = st.tuples(st.integers(1, 8), st.integers(1, 8))


@settings(derandomize=True, deadline=None, max_examples=60)
@given(SIZES, st.lists(SIZES, min_size=1, max_size=4))
def test_warns_exactly_when_no_slot_is_large_enough(request, sizes):
    slots = [slot(Cpus=0, Memory=0, TotalSlotCpus=cpus, TotalSlotMemory=memory) for cpus, memory in sizes]
    warnings = never_runs(job(RequestCpus=request[0], RequestMemory=request[1]), slots)
    assert bool(warnings) == all(cpus < request[0] or memory < request[1] for cpus, memory in sizes)


@pytest.mark.parametrize(
    ("waiting", "slots", "counts", "expected"),
    [
        (job(RequestCpus=5), [slot()], [1, 0, 0, 0, 0], "cannot run on any slot"),
        (job(), [slot(Start='Cpus > 0 && TARGET.Dept =?= "x"')], [0, 1, 0, 0, 0], 'only if TARGET.Dept =?= "x";'),
        (job(), [slot(State='"Drained"')], [0, 1, 0, 0, 0], "being drained"),
        (job(), busy_slot("me@site"), [0, 0, 1, 0, 0], "your own jobs"),
        (job(), busy_slot("other@site"), [0, 0, 0, 1, 0], "other users' jobs"),
        (job(ConcurrencyLimits='"licence"'), [slot()], [0, 0, 0, 0, 1], "concurrency limits (licence)"),
        (job(DeferralTime=1060), [slot()], [0, 0, 0, 0, 1], "60 seconds from now"),
        (job(JobStatus=5, HoldReason='"no input"'), [slot()], [0, 0, 0, 0, 1], "held: no input; put that right"),
    ],
)
def test_verdict_and_slot_counts(waiting, slots, counts, expected):
    diagnosis = Diagnosis(waiting, Pool(slots), now=1000)
    assert list(map(len, diagnosis.slots)) == counts
    assert expected in diagnosis.verdict()


def test_a_slot_says_which_jobs_it_takes():
    choosy = slot(Start="TARGET.RequestCpus > 1")
    assert "can run 1 of the idle jobs (2)" in slot_verdict(choosy, [job(), job(RequestCpus=2)])
    assert "only if TARGET.RequestCpus > 1" in slot_verdict(choosy, [job()])
    assert "none of the idle jobs" in slot_verdict(choosy, [job("false")])
