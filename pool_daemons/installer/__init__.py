"""The playbooks' decisions, made on the controller. The plugins in plugins/action are thin shells round these."""

from pathlib import Path

_PACKAGE_PARENT = Path(__file__).resolve().parents[2]

# The directory that holds site.yml: the checkout, or the copy that a wheel installs beside the package.
PLAYBOOKS = _PACKAGE_PARENT if (_PACKAGE_PARENT / "site.yml").exists() else _PACKAGE_PARENT / "pool_daemons_playbooks"
PACKAGE = _PACKAGE_PARENT / "pool_daemons"
