"""The slack table as CSV, and the figures as files."""

import csv
import hashlib
import io
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from verify.base.folder import Folder
from verify.base.storage import write_text
from verify.results.records import Results

COLUMNS = (
    *("id", "source", "title", "part_of", "role", "kind", "erratum", "verdict", "runs", "failed_runs"),
    *("checks", "live_checks", "live_share", "violations", "min_slack", "max_ratio", "max_residual"),
    *("constant", "best_constant", "command"),
)
_SEAL = "<!-- lemmacheck figure {} -->\n"


def slack_table(results: Results) -> str:
    buffer = io.StringIO()
    rows = ([_cell(getattr(lemma, column)) for column in COLUMNS] for lemma in results.lemmas)
    csv.writer(buffer).writerows([COLUMNS, *rows])
    return buffer.getvalue()


def _cell(value: object) -> object:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe. Numbers stay numbers."""
    risky = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if risky else value


def write_figures(figures: Mapping[str, str], folder: Folder) -> None:
    """Write SVG files by name, and remove those of earlier reports.

    Each ends with a digest of its name and content, so a file that the user made, renamed or edited is kept.
    """
    for path in (folder.root / "figures").glob("*.svg"):
        if path.name not in figures and _is_ours(path):
            path.unlink(missing_ok=True)
    for name, svg in figures.items():
        path, sealed = folder.root / "figures" / name, _sealed(name, svg)
        if _read(path) == sealed:
            continue
        folder.make_parent(f"figures/{name}")
        if not _is_ours(path):
            folder.set_aside(f"figures/{name}")
        write_text(path, sealed, durable=False)


def _sealed(name: str, svg: str) -> str:
    return svg + _SEAL.format(hashlib.sha256((name + svg).encode(errors="replace")).hexdigest()[:16])


def _is_ours(path: Path) -> bool:
    content = _read(path)
    return content == _sealed(path.name, content[: -len(_sealed("", ""))])


def _read(path: Path) -> str:
    with suppress(OSError, ValueError):
        if path.is_file() and not path.is_symlink():
            return path.read_bytes().decode()
    return ""
