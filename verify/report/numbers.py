"""Numbers as a paper prints them."""

import math

_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
MINUS, TIMES, DASH = "\N{MINUS SIGN}", "\N{MULTIPLICATION SIGN}", "\N{EN DASH}"


def number(value: float | None, digits: int = 3) -> str:
    """To `digits` significant digits, but a whole number below a million keeps all of its own."""
    if value is None:
        return DASH
    if not math.isfinite(value):
        return "NaN" if math.isnan(value) else MINUS * (value < 0) + "∞"
    size = abs(value)
    if 10**digits - 0.5 <= size < 1e6:
        written = f"{size:,.0f}"
    elif size == 0 or 1e-3 <= size < 1e6:
        written = f"{size:.{digits}g}"
    else:
        mantissa, exponent = f"{size:.{digits - 1}e}".split("e")
        written = f"{float(mantissa):.{digits}g}{TIMES}{power(int(exponent))}".removeprefix(f"1{TIMES}")
    return MINUS * (value < 0) + written


def ratio(value: float | None) -> str:
    """With the digits that show on which side of 1 it is, unless only rounding sets it apart."""
    return next((number(value, n) for n in range(3, 8) if number(value, n) != "1"), "1")


def power(exponent: int) -> str:
    return "10" + str(exponent).translate(_RAISED)


def sides(lhs: float, rhs: float) -> tuple[str, str]:
    """Two numbers, with digits enough to tell them apart where they differ."""
    digits = next((n for n in range(4, 18) if number(lhs, n) != number(rhs, n)), 4)
    return number(lhs, digits), number(rhs, digits)


def count(n: int, noun: str = "", plural: str = "") -> str:
    return f"{n:,} {noun if n == 1 else plural or noun + 's'}" if noun else f"{n:,}"


def finite(*values: float | None) -> bool:
    return all(value is not None and math.isfinite(value) for value in values)
