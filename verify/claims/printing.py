"""Terms as plain text and as LaTeX, in the form in which they were written."""

import re
from fractions import Fraction

from verify.claims import terms
from verify.claims.quantity import Defined, Quantity, Shown
from verify.claims.terms import ATOM, POWER, PREFIX, PRODUCT, SUM, Term

_LETTERS = "alpha beta gamma delta epsilon eta theta kappa lambda mu nu xi rho sigma tau phi psi omega"
_GREEK = {name: f"\\{name}" for name in _LETTERS.split()} | {"lam": r"\lambda", "eps": r"\varepsilon"}
_SLOT = re.compile(r"\{(\d)\}")


def text(x: Term) -> str:
    return _printed(x, as_latex=False)[0]


def latex(x: Term) -> str:
    return _printed(x, as_latex=True)[0]


def definitions(*statements: Term) -> list[Defined]:
    """The named formulas that `statements` use, each once."""
    return list({id(x): x for top in statements for x in top.walk() if isinstance(x, Defined)}.values())


def _printed(x: Term, *, as_latex: bool) -> tuple[str, int]:
    """The printed form, and how tightly it binds."""
    if isinstance(x, Shown):
        return _printed(x.written, as_latex=as_latex)
    if isinstance(x, Quantity | Defined):
        if not as_latex:
            return x.name or "<variable>", ATOM  # a variable gets its name from the first lemma on it
        return x.symbol or _symbol(x.name), x.binds if isinstance(x, Quantity) else ATOM
    if x.op is terms.NUMBER:
        return _number(x.options["value"], as_latex=as_latex)
    parts = [_operand(x, i, as_latex=as_latex) if f"{{{i}}}" in x.op.text else "" for i in range(len(x.args))]
    if as_latex and x.op is terms.MUL and parts[1][:1].isdigit():
        return rf"{parts[0]} \cdot {parts[1]}", PRODUCT
    form = _SLOT.sub(lambda slot: parts[int(slot[1])], x.op.latex if as_latex else x.op.text)
    if as_latex and x.op is terms.MUL and _printed(x.args[1], as_latex=True)[1] == PREFIX:
        return form, PREFIX
    return form, ATOM if not as_latex and x.op.binds == PREFIX else x.op.binds


def _operand(x: Term, i: int, *, as_latex: bool) -> str:
    form, binds = _printed(x.args[i], as_latex=as_latex)
    needs = x.op.needs[i] if i < len(x.op.needs) else 0
    if as_latex and (x.op is terms.DIV or (x.op is terms.POW and i == 1)):
        needs = 0  # a fraction and an exponent group their parts
    elif as_latex and x.op is terms.MUL and i == 1:
        needs = PREFIX  # a sum may end a product
    elif as_latex and x.op is terms.POW and "^" in form:
        binds = min(binds, POWER)
    elif not as_latex and x.op.binds == PREFIX:
        needs = 0  # printed as a call
    if binds >= needs:
        return form
    return rf"\left({form}\right)" if as_latex else f"({form})"


def _number(value: Fraction, *, as_latex: bool) -> tuple[str, int]:
    binds = SUM if value < 0 else ATOM
    if value.denominator == 1 and abs(value) < 10**7:
        return str(value), binds
    if 1 < value.denominator < 10 or Fraction(repr(float(value))) != value:
        fraction = rf"{'-' * (value < 0)}\frac{{{abs(value.numerator)}}}{{{value.denominator}}}"
        return fraction if as_latex else str(value), min(binds, PRODUCT)
    mantissa, _, exponent = f"{float(value):.15g}".partition("e")
    if as_latex and exponent:
        return rf"{mantissa} \cdot 10^{{{int(exponent)}}}", min(binds, PRODUCT)
    return f"{float(value):.15g}", binds


def _symbol(name: str) -> str:
    if name in _GREEK or (len(name) == 1 and name.isalpha()):
        return _GREEK.get(name, name)
    return r"\mathrm{" + re.sub(r"[\W_]+", r"\\_", name) + "}"
