"""Writes what a command found into its folder."""

from pathlib import Path

from filelock import FileLock

from verify.base.storage import write_text
from verify.results.records import Results


def write(results: Results, out: Path) -> Path:
    """Store results.json and then the report, whose path is returned. Two runs at once take turns."""
    from verify.report import write_report

    with FileLock(out / ".lock"):
        write_text(out / "results.json", results.model_dump_json() + "\n")
        return write_report(results, out)
