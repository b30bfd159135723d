"""Runs one of the steps in pool_daemons/poolctl/steps with the release that is installed on the host."""

from __future__ import annotations

import json
import os

from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.pool_host import installed_engine


def main() -> None:
    module = AnsibleModule(
        {
            "pool_dir": {"type": "path", "required": True},
            "step": {"type": "str", "required": True},
            "engine": {"type": "str"},  # by default, the one that is installed
            "arguments": {"type": "dict", "default": {}},
        },
        supports_check_mode=True,
    )
    pool_dir, step = module.params["pool_dir"], module.params["step"]
    poolctl = f"{pool_dir}/current/bin/poolctl"
    if not os.path.exists(poolctl):
        if module.check_mode:
            module.exit_json(changed=True, not_installed=True)
        module.fail_json(msg=f"nothing is installed in {pool_dir}. Run site.yml.")
    is_htcondor = (module.params["engine"] or installed_engine(pool_dir)) == "htcondor"
    status, output, errors = module.run_command(
        [poolctl, "step", step, "--dir", pool_dir, *(["--check"] if module.check_mode else [])],
        data=json.dumps(module.params["arguments"] | ({"htcondor": True} if is_htcondor else {})),
        cwd="/",
        umask=0o022,
        expand_user_and_vars=False,
    )
    if status:
        module.fail_json(msg=errors.strip().removeprefix("ERROR: "))
    result = json.loads(output)
    for note in result.pop("notes", []):
        module.warn(note)
    module.exit_json(**result)


if __name__ == "__main__":
    main()
