"""The numbers of the independent judge: fractions that also know how far floats could stray from them.

Roots, logarithms and exponentials are taken to 60 digits. A condition is the number 0 or 1.
"""

import math
import operator
from fractions import Fraction
from functools import reduce

import mpmath

ULP = 2.0**-52
FINER = 1e-20  # our own error is below this share of the error of floats
TIED = 256  # sides within so many times their error may count as equal: a 64th of the widest tolerance
PRECISE = mpmath.mp.clone()
PRECISE.dps = 60


class Number:
    """`value` is an int or a Fraction, or else a float that is infinite or NaN.

    A sound evaluation in floats comes within `error` of it. It is `exact` if nothing irrational went into
    it, and `jumpy` if rounding could cross a jump on the way, such as a floor or the edge of a domain.
    """

    __slots__ = ("error", "exact", "finite", "jumpy", "near", "value")

    def __init__(self, value, error=0.0, exact=True, jumpy=False):
        self.value, self.near, self.exact, self.jumpy = value, float(value), exact, jumpy
        self.error = math.inf if math.isnan(error) else error
        self.finite = not isinstance(value, float)

    def __repr__(self):
        return f"{self.near!r}±{self.error:.1g}"

    @property
    def undefined(self):
        return math.isnan(self.near)

    @property
    def unknown(self):
        return self.error == math.inf and not self.exact


ZERO, ONE = Number(0), Number(1)
UNKNOWN = Number(0, math.inf, exact=False, jumpy=True)  # the manual leaves it open, or 60 digits cannot tell


def rounded(value, error=0.0, exact=True, jumpy=False):
    """The result of one operation, which floats round unless they can hold it."""
    if value and not 1e-150 < abs(math.ldexp(1, min(_magnitude(value), 1000))) < 1e150:
        return UNKNOWN
    found = Number(value.numerator if value.denominator == 1 else value, error, exact, jumpy)
    if error or value.denominator.bit_count() > 1 or value.numerator.bit_length() > 53:
        found.error += ULP * abs(found.near)
    return found


def _magnitude(value):
    return value.numerator.bit_length() - value.denominator.bit_length()


def decimal(x):
    """A number as it is written. A float with over 12 digits stands for something close to it."""
    if isinstance(x, int):
        return rounded(x)
    if math.isinf(x):
        return Number(x)
    if float(f"{x:.12g}") != x:
        return Number(Fraction(x), 4 * ULP * abs(x), exact=False)
    return rounded(Fraction(repr(x)))


def irrational(x, error=0.0, jumpy=False):
    sign, mantissa, exponent, _ = x._mpf_
    value = Fraction((-1) ** sign * int(mantissa)) * Fraction(2) ** exponent
    return rounded(value, error + ULP * abs(float(x)), False, jumpy)


def _precise(x):
    return PRECISE.mpf(x.value.numerator) / x.value.denominator


def _extended(result, *operands):
    """Where an operand or the result is infinite or undefined. Only signs matter, so they must be clear."""
    if any(x.undefined and not x.error for x in operands):
        return Number(math.nan)
    if any(x.error and not abs(x.near) > x.error for x in operands):
        return UNKNOWN
    return _signed(rounded(Fraction(result)), result) if math.isfinite(result) else Number(result)


def _signed(x, near):
    """Floats have a negative zero, which shows in `near`."""
    if x.value == 0 == near and x is not UNKNOWN:
        x.near = near
    return x


def blurred(a, error):
    return _signed(Number(a.value, a.error + error, a.exact, a.jumpy), a.near) if a.finite else a


def add(a, b):
    if not (a.finite and b.finite):
        return _extended(a.near + b.near, a, b)
    found = rounded(a.value + b.value, a.error + b.error, a.exact and b.exact, a.jumpy or b.jumpy)
    return _signed(found, a.near + b.near)


def negative(a):
    return _signed(Number(-a.value, a.error, a.exact, a.jumpy), -a.near)


def subtract(a, b):
    return add(a, negative(b))


def multiply(a, b):
    if not (a.finite and b.finite):
        return _extended(a.near * b.near, a, b)
    error = abs(a.near) * b.error + abs(b.near) * a.error + a.error * b.error
    return _signed(
        rounded(a.value * b.value, error, a.exact and b.exact, a.jumpy or b.jumpy), a.near * b.near
    )


def divide(a, b):
    """A quotient by 0 is infinite, with the sign of its numerator, unless that 0 may be negative."""
    if b.value == 0 and a.value != 0 and math.copysign(1, b.near) < 0:
        return UNKNOWN
    if not (a.finite and b.finite):
        return _extended(a.near * (1 / b.near if b.near else math.inf), a, b)
    if b.value == 0:
        return _extended(a.near * math.inf, a, b)
    value, exact = Fraction(a.value) / b.value, a.exact and b.exact
    if abs(b.near) <= 2 * b.error:
        return rounded(value, math.inf, exact, True)
    error = (a.error + abs(a.near / b.near) * b.error) / (abs(b.near) - b.error)
    return _signed(rounded(value, error, exact, a.jumpy or b.jumpy), a.near / b.near)


def absolute(a):
    return Number(abs(a.value), a.error, a.exact, a.jumpy)


def sqrt(a):
    if not a.finite or a.value < 0:
        return _extended(math.inf if a.near > 0 else math.nan, a)
    edge = 0 < a.error >= a.near
    error = math.inf if edge else a.error and a.error / math.sqrt(a.near)
    root = Fraction(math.isqrt(a.value.numerator), math.isqrt(a.value.denominator))
    if root * root == a.value:
        return rounded(root, error, a.exact, a.jumpy or edge)
    return irrational(PRECISE.sqrt(_precise(a)), error, a.jumpy or edge)


def log(a):
    if not a.finite or a.value <= 0:
        return _extended(math.inf if a.near > 0 else -math.inf if a.near == 0 else math.nan, a)
    if a.near <= 2 * a.error:
        return UNKNOWN
    if a.value == 1:
        return Number(0, 2 * a.error, a.exact, a.jumpy)
    return irrational(PRECISE.log(_precise(a)), 2 * a.error / a.near, a.jumpy)


def exp(a):
    if not a.finite:
        return _extended(math.exp(a.near), a)
    if abs(a.near) + a.error > 300:
        return UNKNOWN
    if a.value == 0:
        return rounded(1, math.expm1(a.error), a.exact, a.jumpy)
    return irrational(PRECISE.exp(_precise(a)), math.exp(a.near) * math.expm1(a.error), a.jumpy)


def power(a, b):
    if not (a.finite and b.finite):
        return UNKNOWN if b.value == 0 or a.value == 1 or not (a.undefined or b.undefined) else add(a, b)
    if isinstance(b.value, int) and not b.error:
        if abs(b.value) > 64:
            return UNKNOWN
        whole = reduce(multiply, [a] * abs(b.value), ONE)
        return whole if b.value >= 0 else divide(ONE, whole)
    if a.value < 0 and abs(b.near - round(b.near)) <= b.error:
        return UNKNOWN
    return exp(multiply(b, log(a)))


def floor(a):
    if not a.finite:
        return a
    distance = abs(float(a.value - round(a.value)))
    if not a.exact and distance <= FINER * a.error:
        return UNKNOWN
    if distance == 0 and a.exact and not a.jumpy and TIED * a.error < 0.25:
        return rounded(a.value)
    if (a.error or distance) and distance <= TIED * (a.error + ULP * abs(a.near)):
        return rounded(math.floor(a.value), 1 + a.error, a.exact, True)
    return rounded(math.floor(a.value), exact=a.exact)


def ceil(a):
    return negative(floor(negative(a)))


def harmonic(n):
    if not isinstance(n.value, int) or not 0 <= n.value <= 1000:
        return n if n.undefined else UNKNOWN
    value = sum(Fraction(1, i) for i in range(1, n.value + 1))
    return rounded(value, n.error + 4 * ULP * float(value), exact=False, jumpy=n.jumpy)


def larger(a, b):
    if a.undefined or b.undefined:
        return _extended(math.nan, a, b)
    top, other = (a, b) if a.value >= b.value else (b, a)
    if (not top.finite and other.error < math.inf) or other.error <= top.error < (top.near - other.near) / 8:
        return top
    return Number(top.value, max(a.error, b.error), a.exact and b.exact, a.jumpy or b.jumpy)


def smaller(a, b):
    return negative(larger(negative(a), negative(b)))


def comparison(holds, ties=True):
    """With `ties`, equal sides count as equal however floats round them, and nearly equal ones may."""

    def compare(a, b):
        if a.undefined or b.undefined or a.unknown or b.unknown:
            return UNKNOWN
        truth, error = int(holds(a.value, b.value)), a.error + b.error
        tie = a.value == b.value and (not error or (ties and a.exact and b.exact and not a.jumpy | b.jumpy))
        size = sum(abs(x.near) for x in (a, b) if x.finite)
        if tie or abs(a.near - b.near) > TIED * (error + ULP * size):
            return ONE if truth else ZERO
        if not (a.finite and b.finite):
            return UNKNOWN
        if (a.exact and b.exact) or abs(a.value - b.value) > FINER * error:
            return Number(truth, 1.0, jumpy=True)
        return UNKNOWN

    return compare


at_most, below, equal = map(comparison, (operator.le, operator.lt, operator.eq))
same = comparison(operator.eq, ties=False)


def negation(p):
    return Number(1 - p.value, p.error, p.exact, p.jumpy)


def both(p, q):
    if any(x.value == 0 and not x.error for x in (p, q)):
        return ZERO
    return Number(p.value * q.value, max(p.error, q.error), p.exact and q.exact, p.jumpy or q.jumpy)


def either(p, q):
    return negation(both(negation(p), negation(q)))


def select(p, a, b):
    chosen = a if p.value else b
    if not p.error:
        return chosen
    if p.unknown or not (a.finite and b.finite):
        return UNKNOWN
    return Number(chosen.value, abs(a.near - b.near) + a.error + b.error, chosen.exact, True)


def total(numbers):
    return reduce(add, numbers, ZERO)


def solve(matrix, vector):
    """Gaussian elimination on a positive definite matrix: its determinant, and vector' matrix^-1 vector."""
    if not matrix:
        return ONE, ZERO
    pivot, rest = matrix[0][0], range(1, len(matrix))
    factors = {i: divide(matrix[i][0], pivot) for i in rest}
    determinant, form = solve(
        [[subtract(matrix[i][j], multiply(factors[i], matrix[0][j])) for j in rest] for i in rest],
        [subtract(vector[i], multiply(factors[i], vector[0])) for i in rest],
    )
    return multiply(pivot, determinant), add(divide(multiply(vector[0], vector[0]), pivot), form)
