"""Paths and commands as they are shown to the user, on any platform."""

import os
import re
import shlex
import sys
from collections.abc import Iterable
from pathlib import Path

_PLAIN_ON_WINDOWS = re.compile(r"[\w./\\:=+-]+")


def relative(path: str | Path, start: str | Path = os.curdir) -> str:
    """The way from `start` to `path`. There is none to another drive, so such a path stays as it is."""
    try:
        return os.path.relpath(path, start)
    except ValueError:
        return str(path)


def command_line(words: Iterable[str], platform: str = sys.platform) -> str:
    """A line that the platform's shell splits into these words."""
    if platform == "win32":
        return " ".join(map(_quoted_for_windows, words))
    return shlex.join(words)


def _quoted_for_windows(word: str) -> str:
    """Unlike `subprocess.list2cmdline`, it also quotes what the shell would act on, such as > and &."""
    if _PLAIN_ON_WINDOWS.fullmatch(word):
        return word
    # Backslashes are doubled before a quote, the closing one included. A quote itself is written twice.
    escaped = re.sub(r'(\\+)(?="|\Z)', r"\1\1", word).replace('"', '""')
    return f'"{escaped}"'
