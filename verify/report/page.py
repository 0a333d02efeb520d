"""Fills the templates, and keeps each figure that they place for export."""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from urllib.parse import quote

import jinja2
from markupsafe import Markup

from verify.report import charts, drawing, graph, numbers, outline, power, prose, rates, terminal, waterfall
from verify.report.exports import slack_table
from verify.report.formulas import Formulas
from verify.report.svg import Figure, Shared, joined, short, tag
from verify.results.records import LemmaResult, Results

_TEMPLATES = Path(__file__).parent / "templates"
_UNPRINTABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")  # XML or UTF-8 bars them


@dataclass(frozen=True)
class Report:
    html: str
    csv: str
    figures: dict[str, str]  # stand-alone SVG, by file name


class _Gallery:
    def __init__(self) -> None:
        self.shared: Shared = {}
        self.files: dict[str, str] = {}

    def place(self, figure: Figure, subject: str, kind: str) -> Markup:
        """The figure as it stands in the page."""
        name = f"{kind}.{outline.slug(subject)}.svg"
        self.shared |= figure.shared
        self.files[name] = _printable(_alone(figure))
        role = "group" if "<a " in figure.body else "img"
        return _svg(figure, figure.body, role=role, aria_label=figure.title, data_file=name)

    def definitions(self) -> Markup:
        return joined(self.shared.values())


def _svg(figure: Figure, *children: str, **attributes: str) -> Markup:
    box = f"0 0 {short(figure.width)} {short(figure.height)}"
    return tag("svg", *children, viewBox=box, width=figure.width, height=figure.height, **attributes)


def _alone(figure: Figure) -> str:
    """With its styles and a white ground, and without links into the page."""
    body = Markup(re.sub(r'<a href="[^"]*">', "<g>", str(figure.body)).replace("</a>", "</g>"))
    head = [tag("title", figure.title), tag("style", _asset("figure.css"))]
    head += [tag("defs", *figure.shared.values()), tag("rect", width="100%", height="100%", fill="#fff")]
    return str(_svg(figure, *head, body, xmlns="http://www.w3.org/2000/svg")) + "\n"


def _printable(text: str) -> str:
    return _UNPRINTABLE.sub("\ufffd", text)


def _prose(words: str, lemma: LemmaResult) -> str:
    """The catalogue's words get mathematical signs. A user's stay exactly as they were written."""
    return prose.prose(words) if lemma.topic else words


@cache
def _asset(name: str) -> Markup:
    return Markup((_TEMPLATES / name).read_text(encoding="utf-8"))


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters |= {"number": numbers.number, "counted": numbers.count, "anchor": outline.anchor}
    environment.filters["percent"] = lambda x: terminal.percent(x) if numbers.finite(x) else numbers.DASH
    environment.filters |= {
        "ratio": numbers.ratio,
        "command": prose.command,
        "spec": prose.spec,
        "prose": _prose,
    }
    environment.tests["finite"] = numbers.finite
    environment.globals |= {"charts": charts, "drawing": drawing, "graph": graph, "rates": rates}
    environment.globals |= {"waterfall": waterfall, "power": power, "asset": _asset, "sides": numbers.sides}
    environment.globals |= {"status": outline.status, "tallied": outline.tallied}
    environment.globals |= {"MARKS": outline.MARKS, "KINDS": outline.KINDS}
    return environment


def render(results: Results) -> Report:
    gallery, csv = _Gallery(), _printable(slack_table(results))
    formulas = Formulas(gallery.shared)
    html = (
        _environment()
        .get_template("page.html")
        .render(
            results=results,
            outline=outline.Outline(results),
            gallery=gallery,
            formula=formulas,
            csv="data:text/csv;charset=utf-8," + quote(csv, safe=",:=/() "),
        )
    )
    formulas.save()
    return Report(re.sub(r"\n +(?=<)", "\n", _printable(html)), csv, gallery.files)
