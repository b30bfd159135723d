"""Rules for how a job is treated: holds, retries, start times, mail, and who is charged."""

from __future__ import annotations

import os

from pool_daemons.classad import evaluate, parse, unparse
from pool_daemons.jobs.holds import SPOOLING_INPUT, SUBMITTED_ON_HOLD
from pool_daemons.jobs.status import GRID, HELD, IDLE, VANILLA
from pool_daemons.submit.commands import COMMANDS
from pool_daemons.submit.program import runs_on_submit_host, universe
from pool_daemons.submit.queue import words

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pool_daemons.submit.job import Attributes, Job

NOTIFICATIONS = ("NEVER", "ALWAYS", "COMPLETE", "ERROR", "START")  # in the order of JobNotification's values
CRON_COMMANDS = ("cron_minute", "cron_hour", "cron_day_of_month", "cron_month", "cron_day_of_week")
DEFAULT_PREP_SECONDS = 300
SHORTEST_LEASE_SECONDS = 20
NICE_GROUP = "nice-user"
# A spooled job's output waits ten days for condor_transfer_data.
UNTIL_FETCHED = (
    "JobStatus == 4 && (CompletionDate =?= undefined || CompletionDate == 0 || time() - CompletionDate < 864000)"
)


def status(job: Job) -> Attributes:
    if job.submission.spool:
        if job.boolean("hold"):
            raise job.error("hold", "a job cannot be both held and spooled", "Submit it, then run condor_hold.")
        held: Attributes = {
            "JobStatus": HELD,
            "HoldReason": "Spooling input data files",
            "HoldReasonCode": SPOOLING_INPUT,
        }
        return held | {"LeaveJobInQueue": parse(UNTIL_FETCHED)}
    if not job.boolean("hold"):
        return {"JobStatus": IDLE}
    reason = "submitted on hold at user's request"
    return {"JobStatus": HELD, "HoldReason": reason, "HoldReasonCode": SUBMITTED_ON_HOLD}


def retries(job: Job) -> Attributes:
    limit, success = job.integer("max_retries"), job.integer("success_exit_code")
    until, leaving = job.expression("retry_until"), job.expression("on_exit_remove")
    if limit is None and success is None and until is None:
        return {} if leaving is None else {"OnExitRemove": leaving}
    attributes: Attributes = {
        "JobMaxRetries": job.config.integer("DEFAULT_JOB_MAX_RETRIES") if limit is None else limit,
        "OnExitHold": False,
    }
    endings = ["NumJobCompletions > JobMaxRetries", f"ExitCode =?= {'0' if success is None else 'JobSuccessExitCode'}"]
    if success is not None:
        attributes["JobSuccessExitCode"] = success
    if until is not None:
        code = None if getattr(until, "references", None) else evaluate(until)
        endings.append(f"ExitCode =?= {code}" if type(code) is int else f"({unparse(until)})")
    if leaving is not None:
        endings.append(f"({unparse(leaving)})")
    return attributes | {"OnExitRemove": parse(" || ".join(endings))}


def start_time(job: Job) -> Attributes:
    attributes: Attributes = {COMMANDS[name].attribute: text for name in CRON_COMMANDS if (text := job.text(name))}
    if not attributes and not job.text("deferral_time"):
        return {}
    attributes |= {"DeferralWindow": 0, "DeferralPrepTime": DEFAULT_PREP_SECONDS}
    for name in ("deferral_time", "deferral_window", "deferral_prep_time"):
        value = job.expression(name)
        if value is None:
            continue
        seconds = evaluate(value)
        if isinstance(seconds, str) or (isinstance(seconds, int | float) and seconds < 0):
            raise job.invalid(name, "a number of seconds, 0 or more")
        attributes[COMMANDS[name].attribute] = value
    return attributes


def lease(job: Job) -> Attributes:
    seconds = job.expression("job_lease_duration")
    if type(seconds) is int and 0 < seconds < SHORTEST_LEASE_SECONDS:
        seconds = SHORTEST_LEASE_SECONDS
        job.warn("job_lease_duration", f"a lease lasts at least {seconds} seconds, so that is used")
    if seconds is None and not runs_on_submit_host(job) and job.of(universe)["JobUniverse"] != GRID:
        seconds = job.config.expression("JOB_DEFAULT_LEASE_DURATION")
    return {} if seconds is None else {"JobLeaseDuration": seconds}


def notices(job: Job) -> Attributes:
    when = job.choice("notification", NOTIFICATIONS, job.knob("JOB_DEFAULT_NOTIFICATION") or "NEVER")
    if job.text("notify_user").lower() in ("never", "false"):
        job.warn("notify_user", "notify_user is an address", "To get no mail, write notification = never.")
    attributes: Attributes = {"JobNotification": NOTIFICATIONS.index(when)}
    return attributes if job.of(universe)["JobUniverse"] == VANILLA else attributes | {"KillSig": "SIGTERM"}


def accounting(job: Job) -> Attributes:
    group, user = job.text("accounting_group"), job.text("accounting_group_user")
    for name, text in (("accounting_group", group), ("accounting_group_user", user)):
        if len(text.split()) > 1:
            raise job.invalid(name, "one word")
    attributes: Attributes = {}
    if job.boolean("nice_user"):
        if group:
            job.warn("nice_user", "accounting_group is set, so it is charged in place of the nice group")
        group = group or NICE_GROUP
        attributes["MaxJobRetirementTime"] = 0
    if group:
        user = user or login_name()
        attributes["AcctGroup"] = group
    if user:
        attributes |= {"AcctGroupUser": user, "AccountingGroup": f"{group}.{user}" if group else user}
    return attributes


def login_name() -> str:
    import pwd

    try:
        return pwd.getpwuid(os.geteuid()).pw_name
    except KeyError:
        return str(os.geteuid())


def concurrency_limits(job: Job) -> Attributes:
    limits, computed = sorted(words(job.text("concurrency_limits").lower())), job.expression("concurrency_limits_expr")
    if limits and computed is not None:
        raise job.error("concurrency_limits_expr", "concurrency_limits is set as well", "Keep one of the two.")
    for limit in limits:
        name, colon, amount = limit.partition(":")
        well_named = name.isascii() and all(part.isidentifier() for part in name.split(".", 1))
        if not well_named or (colon and not amount.replace(".", "", 1).isdecimal()):
            raise job.invalid(
                "concurrency_limits", "a list of NAME or NAME:AMOUNT", "Names take letters, digits and _."
            )
    if computed is not None:
        return {"ConcurrencyLimits": computed}
    return {"ConcurrencyLimits": ",".join(limits)} if limits else {}
