"""What a checkpoint needs of the host that resumes it."""

from collections.abc import Mapping

# As /proc/cpuinfo spells those that library/header.c checks, and those that add registers to an image.
FEATURES = """
    pni ssse3 sse4_1 sse4_2 popcnt movbe aes pclmulqdq avx fma f16c rdrand bmi1 bmi2 avx2 rtm adx sha_ni rdseed
    avx512f avx512dq avx512cd avx512bw avx512vl avx512ifma avx512vbmi avx512_vbmi2 avx512_vnni gfni vaes vpclmulqdq
    abm sse4a fma4 xop ospke mpx amx_tile
"""


def checkpoint_platform(machine: str, processor: Mapping[str, str]) -> str:
    """A list of words. A checkpoint can be resumed wherever the list has all the words of its own host's."""
    if machine != "x86_64":
        return ""
    flags = processor.get("flags", "").split()
    return " ".join([machine, processor.get("vendor_id", "").strip(), *(f for f in FEATURES.split() if f in flags)])
