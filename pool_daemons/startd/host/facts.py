"""What a host is, under HTCondor's attribute names."""

import os

from pool_daemons.checkpoint.host import checkpoint_platform
from pool_daemons.classad import Ad
from pool_daemons.config import Config
from pool_daemons.jobs.launch import ABILITIES

TEXT_KNOBS = {
    "Machine": "FULL_HOSTNAME",
    "UidDomain": "UID_DOMAIN",
    "FileSystemDomain": "FILESYSTEM_DOMAIN",
    **{name: name for name in ("Arch", "OpSys", "OpSysName", "OpSysShortName", "OpSysLongName", "OpSysAndVer")},
    "OpSysLegacy": "OPSYS",
}
NUMBER_KNOBS = {
    "OpSysMajorVer": "OPSYSMAJORVER",
    "OpSysVer": "OPSYSVER",
    "DetectedCpus": "DETECTED_CPUS",
    "DetectedMemory": "DETECTED_MEMORY",
}
PROCESSOR_NUMBERS = {"CpuFamily": "cpu family", "CpuModelNumber": "model", "CpuCacheSize": "cache size"}
ADVERTISED_FLAGS = ("ssse3", "sse4_1", "sse4_2", "avx", "avx2", "avx512f", "avx512dq", "avx512_vnni")
# What each level of the x86-64 psABI adds, as /proc/cpuinfo spells it.
MICROARCHITECTURE_LEVELS = (
    {"lm", "cmov", "cx8", "fpu", "fxsr", "mmx", "syscall", "sse2"},
    {"cx16", "lahf_lm", "popcnt", "pni", "sse4_1", "sse4_2", "ssse3"},
    {"avx", "avx2", "bmi1", "bmi2", "f16c", "fma", "abm", "movbe", "xsave"},
    {"avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl"},
)


def platform_facts(config: Config) -> Ad:
    facts = Ad({name: config.text(knob) for name, knob in TEXT_KNOBS.items()})
    facts.update({name: config.integer(knob) for name, knob in NUMBER_KNOBS.items()})
    facts.update(
        zip(
            ("UtsnameSysname", "UtsnameNodename", "UtsnameRelease", "UtsnameVersion", "UtsnameMachine"),
            os.uname(),
            strict=True,
        )
    )
    facts.update(processor_facts(processor := first_processor()))
    facts["CheckpointPlatform"] = checkpoint_platform(os.uname().machine, processor)
    memory = labelled_lines("/proc/meminfo")
    facts["TotalVirtualMemory"] = sum(int(memory[name].split()[0]) for name in ("MemTotal", "SwapTotal"))
    facts.update(ABILITIES)
    return facts


def labelled_lines(path: str) -> dict[str, str]:
    """`label: value` lines, as far as the first blank one."""
    found = {}
    with open(path, encoding="utf-8", errors="replace") as file:
        for line in file:
            if not line.strip():
                break
            label, _, value = line.partition(":")
            found[label.strip()] = value.strip()
    return found


def first_processor() -> dict[str, str]:
    return labelled_lines("/proc/cpuinfo")


def processor_facts(processor: dict[str, str]) -> Ad:
    flags = set(processor.get("flags", "").split())
    facts = Ad({f"has_{flag}": True for flag in ADVERTISED_FLAGS if flag in flags})
    for level, needed in enumerate(MICROARCHITECTURE_LEVELS, 1):
        if not needed <= flags:
            break
        facts["Microarch"] = f"x86_64-v{level}"
    for name, label in PROCESSOR_NUMBERS.items():
        if (number := processor.get(label, "").partition(" ")[0]).isdecimal():
            facts[name] = int(number)
    if model := processor.get("model name"):
        facts["CpuModel"] = model
    return facts
