"""What HTCondor has that our own tables lack, and what it has retired. Names only, in lower case.

upstream_knobs.txt says where the knobs came from. The submit commands are those of the 25.7.2 manual page and of the
23.9.6 release that submit/commands.py does not list. A retired knob is one that our old guides or older releases
use, and that neither the defaults nor the programs of 25.7.2 name.
"""

import re
from functools import cache
from pathlib import Path

DAEMONS = """
    master procd collector negotiator schedd startd shared_port kbdd had replication credd credmon_oauth credmon_krb
    job_router defrag gangliad rooster view_server adstash dbmsd transferer librarian"""
SUBSYSTEMS = (
    f"{DAEMONS} shadow starter gridmanager dagman submit tool preen c_gahp c_gahp_worker_thread ec2_gahp gce_gahp"
)
LEVELS = """
    default client read write administrator config daemon negotiator
    advertise_master advertise_schedd advertise_startd"""

RETIRED_KNOBS = {
    r"gsi_\w+|gridmap": "GSI was removed; use IDTOKENS or SSL.",
    r"(use_)?ckpt_server\w*|\w+_ckpt_server|compress_(periodic|vacate)_ckpt|(starter|shadow)_standard"
    r"|max_discarded_run_time": "It went with the standard universe; remove the line.",
    r"job_router_(entries(_file|_cmd)?|defaults|use_deprecated_router_entries)": "Write JOB_ROUTER_ROUTE_<NAME>.",
    r"(host)?(allow|deny)_owner": "That level is part of ADMINISTRATOR now.",
    r"num_virtual_machines\w*|virtual_machine_type_\d+": "Virtual machines are called slots now, as in NUM_SLOTS.",
    r"startd_cron_jobs": "Write STARTD_CRON_JOBLIST.",
    r"quill\w*|condor_developers(_collector)?|enable_soap|enable_web_server|privsep_\w+|named_chroot|ecryptfs_\w+"
    r"|encrypt_execute_directory_filenames|startd_sends_alives|starter_handles_alives|credd_port|gridmanager_per_job"
    r"|collector_repeat_startd_ads|sec_scitokens_allow_extra_slash|dagman_allow_log_error": "Remove the line.",
}

COMMANDS = re.compile(
    r"\w+_oauth_(permissions|resource|options)\w*|\w+_container_port|(remote|require|ec2|gce|azure|cloud_label|xen)_\w+"
    r"|useoauthservices|wantnametag|allow_(arguments|environment)_v1|(arguments|environment|java_vm_arguments)2"
    r"|dagman_job_id|delegate_job_gsi_credentials_lifetime|interactive_\w+|memory_usage|rendezvousdir|send_credential"
    r"|parallel_script_(shadow|starter)|suspend_job_at_exec|tool_daemon_\w+|want_ads"
)
RETIRED_COMMANDS = {
    r"(append|buffer|compress|fetch|local)_files|buffer_(block_)?size|file_remaps|want_remote_io": (
        "It served the standard universe; remove the line."
    ),
    r"globus_?\w+|grid_type|nordugrid_rsl|myproxy\w+": "That kind of grid is gone; see grid_resource.",
    r"exit_requirements": "Write on_exit_remove or on_exit_hold.",
    r"vmware_\w+": "VMware is no longer supported.",
}
RETIRED_UNIVERSES = {
    "standard": "Use vanilla, drop condor_compile, and have the program save its state: see checkpoint_exit_code.",
    "mpi": "Use parallel.",
    "pvm": "Use parallel.",
    "globus": "Use grid.",
}


def retirement(key: str, table: dict[str, str]) -> str:
    """What to do about a retired name; empty for any other."""
    return next((advice for pattern, advice in table.items() if re.fullmatch(pattern, key)), "")


@cache
def knob_names() -> list[str]:
    lines = Path(__file__).with_name("upstream_knobs.txt").read_text().splitlines()
    return [name for line in lines if not line.startswith("#") for name in line.split()]
