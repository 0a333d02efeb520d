"""Where compiled kernels and typeset formulas are kept. The folder can be deleted at any time."""

import os
from pathlib import Path

import platformdirs


def cache_folder() -> Path:
    return Path(os.environ.get("LEMMACHECK_CACHE") or platformdirs.user_cache_dir("lemmacheck"))
