"""Run as a program: prints this processor's Mips and KFlops.

Two interpreter loops are timed in CPU seconds, so other work on the host matters little. The scale factors make the
results match HTCondor's Dhrystone and LINPACK figures on an AMD EPYC (family 25) under Python 3.11.
"""

import os
import time
from collections.abc import Callable

STEPS = 50_000
ROUNDS = 20
MIPS_PER_STEP_RATE = 0.0022
KFLOPS_PER_STEP_RATE = 0.21


def integer_work() -> None:
    state = 1
    for step in range(STEPS):
        state = (state * 75 + step) % 65537 ^ step & 255


def float_work() -> None:
    value = 0.5
    for _ in range(STEPS):
        value = 3.9 * value * (1.0 - value)


def steps_per_second(work: Callable[[], None]) -> float:
    def seconds() -> float:
        start = time.process_time()
        work()
        return time.process_time() - start

    return STEPS / max(min(seconds() for _ in range(ROUNDS)), 1e-6)


if __name__ == "__main__":
    os.nice(19)
    print("Mips =", round(steps_per_second(integer_work) * MIPS_PER_STEP_RATE))
    print("KFlops =", round(steps_per_second(float_work) * KFLOPS_PER_STEP_RATE))
