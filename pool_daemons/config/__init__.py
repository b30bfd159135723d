"""The condor_config language. `load()` finds and reads the files; `from_text()` reads a string."""

from pool_daemons.config.config import Config
from pool_daemons.config.loader import from_text, load, personal_pool_dir

__all__ = ["Config", "from_text", "load", "personal_pool_dir"]
