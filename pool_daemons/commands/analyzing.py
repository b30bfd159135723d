"""The reports of -analyze and -better-analyze."""

from __future__ import annotations

import time

from pool_daemons.analysis.clauses import EmptySlot, fits, is_dynamic, job_clauses, needs_slot
from pool_daemons.analysis.diagnosis import Diagnosis, Pool, accepts, slot_verdict, start_clauses
from pool_daemons.classad import Ad, Expr, referenced_names, unparse
from pool_daemons.commands import targets
from pool_daemons.commands.cells import printable
from pool_daemons.commands.listing import Listing
from pool_daemons.commands.table import aligned_rows, print_lines
from pool_daemons.errors import PoolError
from pool_daemons.jobs import status
from pool_daemons.wire.client import connect

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Sequence

    from pool_daemons.analysis.clauses import Clause
    from pool_daemons.commands.cli import Arguments
    from pool_daemons.config import Config

# Scripts look for these phrases, so they are HTCondor's.
STANDINGS = {
    "Rejected": "are rejected by your job's requirements",
    "Refusing": "reject your job because of their own requirements",
    "Yours": "match and are already running your jobs",
    "Others": "match but are serving other users",
    "Available": "are able to run your job",
}
DECISIVE = (
    "Requirements RequestCpus RequestMemory RequestDisk RequestGPUs JobStatus JobUniverse User HoldReason RemoteHost "
    "JobDependencies DependenciesMet GridRunResource GridResourceTrouble DeferralTime ConcurrencyLimits"
)


def analyze_queue(arguments: Arguments, config: Config, queues: list[Listing]) -> None:
    query = {
        "type": "QueryAds",
        "kinds": ["Machine"],
        "names": arguments.values("machine"),
        "constraint": targets.all_of(arguments.values("mconstraint")),
    }
    slots = list(Listing(connect(config, "collector"), query).ads())
    if not slots and (query["names"] or query["constraint"]):
        raise PoolError("no slot matches -machine or -mconstraint", "`condor_status` lists them.")
    jobs = (job for queue in queues for job in queue.ads())
    modifiers = [word for given in arguments if "analyze" in given.name for word in given.modifier.split(",")]
    if "reverse" in arguments or any(word.startswith("rev") for word in modifiers):
        show_slots(slots, list(jobs))
    elif any(word.startswith("sum") for word in modifiers):
        show_summary(diagnoses(jobs, slots))
    else:
        show_jobs(diagnoses(jobs, slots), detailed="better-analyze" in arguments)


def analyze_slots(config: Config, slots: Listing) -> None:
    idle = {"type": "QueryJobs", "constraint": f"JobStatus == {status.IDLE}"}
    queues = [
        Listing(connect(config, "schedd", address), idle) for _, address in targets.pool_members(config, "Scheduler")
    ]
    show_slots(list(slots.ads()), [job for queue in queues for job in queue.ads()])


def diagnoses(jobs: Iterable[Ad], slots: list[Ad]) -> Iterator[tuple[Ad, Diagnosis]]:
    """Jobs that differ in nothing that matters share the first one's diagnosis."""
    pool, now = Pool(slots), time.time()
    roots = {*DECISIVE.split(), *(name for slot in slots for name in referenced_names(slot, ["Start"])[1])}
    known: dict[object, Diagnosis] = {}
    for job in jobs:
        likeness = frozenset((name, job.lookup(name)) for name in referenced_names(job, roots)[0])
        if likeness not in known:
            known[likeness] = Diagnosis(job, pool, now)
        yield job, known[likeness]


def name_of(job: Ad) -> str:
    return f"{job['ClusterId']}.{job['ProcId']}"


def show(lines: list[str]) -> None:
    print_lines(list(map(printable, lines)))


def show_jobs(diagnosed: Iterable[tuple[Ad, Diagnosis]], detailed: bool) -> None:
    alike: dict[Diagnosis, list[str]] = {}
    for job, diagnosis in diagnosed:
        alike.setdefault(diagnosis, []).append(name_of(job))
    for diagnosis, (name, *others) in alike.items():
        lines = [f"Job {name} {diagnosis.verdict()}", ""]
        if others:
            more = f" and {len(others) - 5} more" if len(others) > 5 else ""
            lines += [f"The same goes for {', '.join(others[:5])}{more}.", ""]
        show(lines + slot_report(diagnosis, detailed) if needs_slot(diagnosis.job) else lines)
    if not alike:
        print("No job in the queue matches, so there is nothing to analyze.")


def slot_report(diagnosis: Diagnosis, detailed: bool) -> list[str]:
    job, slots = diagnosis.job, diagnosis.pool.slots
    clauses = job_clauses(job)
    return [
        *(definitions(job, "Requirements", clauses) if detailed else []),
        "The slots that meet each of its conditions, when they are empty:",
        "",
        *clause_table("Slots", clauses, slots),
        f"{job['ClusterId']:03}.{job['ProcId']:03}:  Run analysis summary ignoring user priority.  "
        f"Of {len(slots)} slots,",
        *(f"{len(found):7} {phrase}" for found, phrase in zip(diagnosis.slots, STANDINGS.values(), strict=True)),
        "",
    ]


def definitions(ad: Ad, attribute: str, clauses: list[Clause]) -> list[str]:
    used = {name for clause in clauses for name in clause.own_names}
    lines = [f"Its {attribute} expression is", "", f"    {unparse(ad.get(attribute, True), old=True)}", ""]
    values = [
        f"    {name} = {unparse(stored, old=True)}"
        + (f"  (now {unparse(ad.evaluate(name), old=True)})" if isinstance(stored, Expr) else "")
        for name, stored in sorted(ad.items(), key=lambda item: item[0].lower())
        if name.lower() in used
    ]
    return [*lines, "That uses these attributes of its own:", "", *values, ""] if values else lines


def clause_table(counted: str, clauses: list[Clause], others: Sequence[EmptySlot | Ad]) -> list[str]:
    rows = [[f"[{step}]", str(sum(map(clause.holds, others))), clause.text] for step, clause in enumerate(clauses)]
    rule = ["-----", "--------", "---------"]
    return [f"{counted:>15}", *aligned_rows([("Step", -5), ("Matched", 8), ("Condition", -1)], [rule, *rows], "  "), ""]


def show_summary(diagnosed: Iterable[tuple[Ad, Diagnosis]]) -> None:
    rows = [
        [name_of(job), *(str(len(slots)) for slots in diagnosis.slots), str(job.get("Owner", ""))]
        for job, diagnosis in diagnosed
    ]
    show(aligned_rows([("JobId", -9), *((heading, 8) for heading in STANDINGS), ("Owner", -1)], rows))


def show_slots(slots: list[Ad], jobs: list[Ad]) -> None:
    jobs = list(filter(needs_slot, jobs))
    for slot in slots:
        if is_dynamic(slot):
            continue
        clauses, name = start_clauses(slot), slot.get("Name")
        sides = [(accepts(slot, job), fits(job, EmptySlot(slot))) for job in jobs]
        show(
            [
                f"{name} {slot_verdict(slot, jobs)}",
                "",
                *definitions(slot, "START", clauses),
                *clause_table("Jobs", clauses, jobs),
                f"{name}: Run analysis summary of {len(jobs)} jobs.",
                f"{sum(map(all, sides)):7} match both slot and job requirements.",
                f"{sum(taken for taken, _ in sides):7} match the requirements of this slot.",
                f"{sum(suited for _, suited in sides):7} have job requirements that match this slot.",
                "",
            ]
        )
