"""The slack report: one HTML page, built from results and nothing else."""

from pathlib import Path

from verify.base.storage import write_text
from verify.report.exports import write_figures
from verify.report.page import render
from verify.results.records import Results


def write_report(results: Results, out: Path) -> Path:
    """Write index.html, slack.csv and figures/*.svg into `out`, and return the path of the page."""
    report = render(results)
    write_text(out / "index.html", report.html)
    write_text(out / "slack.csv", report.csv)
    write_figures(report.figures, out / "figures")
    return out / "index.html"
