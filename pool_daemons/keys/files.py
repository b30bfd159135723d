"""What a key directory holds, and how its files are written."""

import os
import tempfile
from pathlib import Path

AUTHORITY_CERTIFICATE = "ca.pem"
HOST_CERTIFICATE = "host.pem"
HOST_KEY = "host.key"
REVOKED = "revoked"

# On the manager only.
AUTHORITY_KEY = "ca.key"
PASSWORD = "pool_password"
ISSUED = "issued"

PUBLIC = 0o644
SECRET = 0o600


def write(path: Path, content: bytes, mode: int) -> None:
    """Replace a file in one step. It is never more readable than `mode`, and never half written."""
    path.parent.mkdir(mode=0o755, parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as draft:
        draft.write(content)
        draft.flush()
        os.fchmod(draft.fileno(), mode)
        os.fsync(draft.fileno())
    os.replace(draft.name, path)
