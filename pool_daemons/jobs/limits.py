"""How much one submission may hold. condor_submit stops there, and the schedd and the doors check again."""

from pool_daemons.errors import PoolError

MAX_SUBMISSION_CHARACTERS = 256 << 20
ATTRIBUTE_CHARACTERS = 16  # what keeping any value counts for, however short it is


def check_submission_size(characters: int) -> None:
    if characters > MAX_SUBMISSION_CHARACTERS:
        cause = f"this submission is over the limit of {MAX_SUBMISSION_CHARACTERS >> 20} MiB"
        raise PoolError(cause, "Submit it in parts, or put its data in files.")
