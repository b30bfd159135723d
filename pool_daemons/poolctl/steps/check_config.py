"""Check the configuration that is about to be installed."""

import tempfile
from pathlib import Path

from pool_daemons.errors import PoolError
from pool_daemons.poolctl.installation import Installation
from pool_daemons.poolctl.steps import Result


def step(pool: Installation, check: bool, shared: str, local: str) -> Result:
    local_file = pool.local_dir / "condor_config.local"
    with tempfile.TemporaryDirectory() as directory:
        shared_draft, local_draft = Path(directory, "condor_config"), Path(directory, local_file.name)
        shared_draft.write_text(f"{shared}\nLOCAL_CONFIG_FILE = {local_draft}\n")
        local_draft.write_text(local)
        try:
            notes = pool.check_draft(shared_draft)
        except PoolError as error:
            cause = str(error).replace(f"{directory}/", "the new ")
            raise PoolError(cause, "Correct pool_config; the configuration in force is unchanged.") from None
        return {"changed": False, "notes": [note.replace(f"{directory}/", "") for note in notes]}
