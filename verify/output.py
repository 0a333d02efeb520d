"""Writes what a command found into its folder."""

from pathlib import Path

from filelock import FileLock

from verify.results import Results
from verify.storage import write_text


def write(results: Results, out: Path) -> Path:
    """Store results.json and then the report, whose path is returned. Two runs at once take turns."""
    from verify.report import write_report

    with FileLock(out / ".lock"):
        write_text(out / "results.json", results.model_dump_json() + "\n")
        return write_report(results, out)
