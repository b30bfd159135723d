"""Running a short program for what it prints."""

import subprocess

from pool_daemons.errors import PoolError

TIMEOUT_SECONDS = 30


def output_of(
    *argv: str, timeout: float = TIMEOUT_SECONDS, environment: dict[str, str] | None = None, with_errors: bool = False
) -> str:
    try:
        done = subprocess.run(
            argv,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8-sig",
            errors="surrogateescape",
            timeout=timeout,
            env=environment,
        )
    except OSError as error:
        raise PoolError(f"cannot run {argv[0]}: {error.strerror}") from None
    except subprocess.TimeoutExpired:
        raise PoolError(f"{argv[0]} did not finish within {timeout} seconds") from None
    if done.returncode:
        said = f"{done.stdout.strip()[-300:]} {done.stderr.strip()[-300:]}".strip()
        raise PoolError(f"{argv[0]} ended with status {done.returncode}" + (f": {said}" if said else ""))
    return done.stdout + done.stderr if with_errors else done.stdout
