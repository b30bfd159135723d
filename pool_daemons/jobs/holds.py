"""The values of HoldReasonCode, which are HTCondor's. The subcode is an errno unless said otherwise."""

SUMMARIES: dict[int, str] = {}


def _code(number: int, summary: str) -> int:
    SUMMARIES[number] = summary
    return number


GRID_FAILURE = _code(0, "Slurm refused or cancelled the job, or lost it.")
USER_REQUEST = _code(1, "Someone ran condor_hold.")
JOB_POLICY = _code(3, "The job's periodic_hold or on_exit_hold became true; the job sets the subcode.")
FAILED_TO_START = _code(6, "The program could not be started.")
CANNOT_OPEN_OUTPUT = _code(7, "The output or error file could not be opened.")
CANNOT_OPEN_INPUT = _code(8, "The input file could not be opened.")
OUTPUT_TRANSFER = _code(12, "An output file is missing or could not be put in place.")
INPUT_TRANSFER = _code(13, "An input file could not be read or sent.")
BAD_DIRECTORY = _code(14, "The initial directory could not be entered.")
SUBMITTED_ON_HOLD = _code(15, "The submit file said hold = true.")
SPOOLING_INPUT = _code(16, "The input files are being copied to the spool.")
MISSED_DEFERRAL = _code(20, "The job could not start within its deferral window.")
MACHINE_POLICY = _code(21, "The machine's PREEMPT and WANT_HOLD became true; the machine sets the subcode.")
CANNOT_WRITE_LOG = _code(22, "The user log could not be written.")
BAD_ACCOUNT = _code(23, "No process could be started under the job's account.")
SYSTEM_POLICY = _code(26, "SYSTEM_PERIODIC_HOLD became true; the pool sets the subcode.")
OUT_OF_RESOURCES = _code(34, "The job used more memory (subcode 102) or disk (subcode 104) than it was given.")
JOB_DURATION = _code(46, "The run took longer than allowed_job_duration.")
EXECUTE_DURATION = _code(47, "The program ran longer than allowed_execute_duration.")

MEMORY_SUBCODE, DISK_SUBCODE = 102, 104
