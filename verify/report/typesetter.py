"""LaTeX to glyph outlines, by ziamath. Imported only when a formula is not in the cache."""

import hashlib
import re
from collections.abc import Iterable
from typing import Any
from xml.etree.ElementTree import Element, fromstring

import ziamath
from ziamath.escapes import unescape
from ziamath.nodes.mrow import Mrow
from ziamath.tex import tex2mml

from verify.report.glyphs import SIZE, Typeset

_LONGEST = 1500  # characters; more would take seconds, and fit no page


class _Row(Mrow, tag="mrow"):  # type: ignore[misc, call-arg]
    """ziamath lays each row out twice, first to size its brackets, which is exponential in the nesting.

    This class takes the place of its rows, and leaves out the first pass wherever nothing reads its answer.
    """

    def _get_height_nostretch(self, line: list[Element], **kwargs: Any) -> Any:
        if kwargs.get("nostretch") or not _stretches(line):
            return 0.0, 0.0
        return super()._get_height_nostretch(line, **kwargs)


def _stretches(elements: Iterable[Element]) -> bool:
    """Whether an operator here grows with the row. Inner rows size their own."""
    return any(x.get("stretchy") == "true" or (x.tag != "mrow" and _stretches(x)) for x in elements)


def typeset(latex: str, paths: dict[str, str]) -> Typeset | None:
    """None where `latex` is not understood. The outlines of its glyphs are added to `paths`."""
    if len(latex) > _LONGEST:
        return None
    try:
        mathml = _mathml(latex)
        if "\\" in "".join(mathml.itertext()):  # an unknown command, which the parser keeps as text
            return None
        return _outline(ziamath.Math(mathml, size=SIZE).svgxml(), paths)
    except Exception:  # users write their own symbols, and the parser has no one type of error
        return None


def _mathml(latex: str) -> Element:
    """As in TeX, only \\left and \\right stretch. A sum that stretches would give them a height of metres."""
    root = fromstring(unescape(tex2mml(latex)))
    for operator in root.iterfind(".//{*}mo"):
        operator.attrib.setdefault("stretchy", "false")
    for base, accent in root.iterfind(".//{*}mover"):
        if accent.text == "\N{COMBINING CIRCUMFLEX ACCENT}" and len("".join(base.itertext())) == 1:
            accent.text = "\N{MODIFIER LETTER CIRCUMFLEX ACCENT}"  # the other is twice as wide as a letter
    return root


def _outline(svg: Element, paths: dict[str, str]) -> Typeset | None:
    symbols = {f"#{symbol.get('id')}": symbol for symbol in svg.iter("symbol")}
    if any(id.endswith("_0") for id in symbols) or any(x.tag not in ("symbol", "use", "rect") for x in svg):
        return None  # glyph 0 is the font's mark for a character that it lacks
    names = {id: _stored(symbol, paths) for id, symbol in symbols.items() if len(symbol)}
    uses = [(use.attrib["href"], use) for use in svg.iter("use")]
    glyphs = [(names[id], *_placed(use, symbols[id])) for id, use in uses if id in names]
    box = _view(svg)
    if not glyphs or box[3] > 40 * SIZE:
        return None
    return Typeset(box=box, glyphs=glyphs, rules=[_frame(rect) for rect in svg.iter("rect")])


def _stored(symbol: Element, paths: dict[str, str]) -> str:
    """The name of a glyph, after its shape: a tall bracket is assembled from parts and has no number."""
    d = "".join(path.attrib["d"] for path in symbol.iter("path"))
    name = hashlib.sha256(d.encode()).hexdigest()[:8]
    paths[name] = re.sub(r" ?([A-Z]) ?", r"\1", re.sub(r"(\.\d\d)\d+", r"\1", d))
    return name


def _placed(use: Element, symbol: Element) -> tuple[int, float, float]:
    """The glyph's size in percent, and its origin."""
    (x, y, _, height), (left, top, _, natural) = _frame(use), _view(symbol)
    scale = height / natural
    return round(100 * scale), round(x - left * scale, 1), round(y - top * scale, 1)


def _view(x: Element) -> tuple[float, float, float, float]:
    left, top, width, height = map(float, x.attrib["viewBox"].split())
    return left, top, width, height


def _frame(x: Element) -> tuple[float, float, float, float]:
    left, top, width, height = (round(float(x.attrib[name]), 2) for name in ("x", "y", "width", "height"))
    return left, top, width, height
