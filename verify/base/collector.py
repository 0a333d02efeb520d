"""Keeps Python's cycle collector off the imported libraries, in the processes that are lemmacheck's own.

numba and SymPy leave over 200,000 objects that never die. One pass over them takes a tenth of a second, an
exit makes several, and a joblib worker without psutil makes one every second.
"""

import atexit
import gc
from functools import cache


@cache
def collect_rarely() -> None:
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)


@cache
def keep_what_is_loaded() -> None:
    """Called after a worker's first job, which has imported nearly all that it will."""
    gc.freeze()
