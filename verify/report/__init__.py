"""The slack report: one HTML page, built from results and nothing else."""

from pathlib import Path

from verify.results import Results


def write_report(results: Results, out: Path) -> Path:
    return out / "index.html"
