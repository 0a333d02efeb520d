"""Keeps earlier results in OUT/previous, where only results of a like cost can push them out."""

import math
from collections import Counter
from datetime import UTC, datetime

from verify.base.folder import Folder, Written

RESULTS = "results.json"
KEPT = 5  # of each class
_FOLDER = "previous/"


def keep(folder: Folder) -> str | None:
    """Copy the present results, if they are lemmacheck's own, and return the name of the copy."""
    if (written := folder.own(RESULTS)) is None:
        return None
    for name in _names(folder):
        if folder.files[name].digest == written.digest and folder.own(name):
            return name
    path = folder.root / RESULTS
    stored = datetime.fromtimestamp(path.stat().st_mtime, UTC)
    name = f"{_FOLDER}results-{stored:%Y%m%d-%H%M%S}-{written.digest[:6]}.json"
    folder.write(name, path.read_bytes().decode(), seconds=written.seconds, complete=written.complete)
    return name


def restore(folder: Folder, name: str) -> None:
    """Make a copy the present results again."""
    if written := folder.own(name):
        text = (folder.root / name).read_bytes().decode()
        folder.write(RESULTS, text, seconds=written.seconds, complete=written.complete)
        folder.remove(name)


def prune(folder: Folder) -> None:
    newer: Counter[tuple[int, bool]] = Counter()
    for name in reversed(_names(folder)):
        kind = _class(folder.files[name])
        newer[kind] += 1
        if newer[kind] > KEPT:
            folder.remove(name)


def _names(folder: Folder) -> list[str]:
    """From the oldest to the newest."""
    return [name for name in folder.files if name.startswith(_FOLDER)]


def _class(written: Written) -> tuple[int, bool]:
    """Under 10 seconds, under 100, and so on. Partial results never push out complete ones."""
    return int(math.log10(max(1.0, written.seconds))), written.complete
