"""The slack report: one HTML page, built from results and nothing else."""

from pathlib import Path

from verify.base.folder import Folder, opened
from verify.report.exports import write_figures
from verify.report.page import render
from verify.results.records import Results


def write_report(results: Results, out: Path) -> Path:
    """Write index.html, slack.csv and figures/*.svg into `out`, and return the path of the page."""
    with opened(out) as folder:
        write_pages(results, folder)
    return out / "index.html"


def write_pages(results: Results, folder: Folder) -> None:
    report = render(results)
    folder.write("index.html", report.html)
    folder.write("slack.csv", report.csv)
    write_figures(report.figures, folder)
