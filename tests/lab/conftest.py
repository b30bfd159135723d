import sys
from pathlib import Path

CHECKOUT = Path(__file__).parents[2]
sys.path += [str(CHECKOUT / "lab")]
sys.path += [str(CHECKOUT / "roles" / role / "module_utils") for role in ("address", "firewall", "shared_directory")]
