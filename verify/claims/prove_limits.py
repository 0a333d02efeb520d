"""The sizes beyond which the prover gives up.

SymPy recurses through an expression as if nothing in it were shared, and computes exact numbers of any
length. Nothing can interrupt it, so each expression is measured before it is built upon.
"""

from typing import Any, NamedTuple, TypeAlias

import sympy

Expression: TypeAlias = Any

_MOST_NODES = 1000
_DEEPEST = 40
_HIGHEST_DEGREE = 1000
_DEEPEST_ROOT = 256  # z3 cannot be interrupted while it computes with a root of a much higher order
_MOST_BITS = 10_000


class UnsupportedError(Exception):
    """The statement holds something that the prover does not know, or is too large for it."""


class _Size(NamedTuple):
    nodes: int  # with each shared part counted wherever it is used
    depth: int
    degree: int  # as a polynomial, where each function counts as much as its operands
    root: int  # the order of its nested roots, multiplied


class Sizer:
    """Measures each distinct subexpression once."""

    def __init__(self) -> None:
        self._sizes: dict[Expression, _Size] = {}

    def within_limits(self, x: Expression) -> Expression:
        size = self._size(x)
        if size.nodes > _MOST_NODES:
            raise UnsupportedError(f"written out, the statement has over {_MOST_NODES:,} parts")
        if size.depth > _DEEPEST:
            raise UnsupportedError(f"the statement is nested over {_DEEPEST} deep")
        if size.degree > _HIGHEST_DEGREE:
            raise UnsupportedError(f"the statement has a degree above {_HIGHEST_DEGREE:,}")
        if size.root > _DEEPEST_ROOT:
            raise UnsupportedError(f"the statement nests roots to an order above {_DEEPEST_ROOT}")
        return x

    def _size(self, x: Expression) -> _Size:
        if x not in self._sizes:
            if x.is_Rational:
                _require_bits(_bits(x))
            parts = [self._size(arg) for arg in x.args]
            self._sizes[x] = _Size(
                nodes=1 + sum(part.nodes for part in parts),
                depth=1 + max((part.depth for part in parts), default=0),
                degree=_degree(x, [part.degree for part in parts]),
                root=_root(x) * max((part.root for part in parts), default=1),
            )
        return self._sizes[x]


def _degree(x: Expression, degrees: list[int]) -> int:
    if x.is_Mul:
        return sum(degrees)
    if x.is_Pow and x.exp.is_Rational:
        return degrees[0] * max(1, int(abs(x.exp)))
    return 0 if x.is_Rational else max([1, *degrees])


def _root(x: Expression) -> int:
    return int(x.exp.q) if x.is_Pow and is_algebraic(x.exp) else 1


def is_algebraic(exponent: Expression) -> bool:
    """Whether z3 gets this power as products and roots. Any other is written with exp and ln."""
    return bool(exponent.is_Rational and max(abs(exponent.p), exponent.q) <= 64)


def require_small_power(base: Expression, exponent: Expression) -> None:
    """SymPy raises the constant factors of `base` to a constant power at once."""
    factors = [x for x in sympy.Mul.make_args(base) if x.is_number and abs(x) not in (0, 1)]
    if factors and exponent.is_number and exponent.is_finite:
        longest = max((_bits(number) for x in factors for number in x.atoms(sympy.Rational)), default=1)
        _require_bits(longest * int(abs(exponent.evalf())))


def _bits(x: Expression) -> int:
    return int(max(abs(x.p), x.q)).bit_length() - 1


def _require_bits(bits: int) -> None:
    if bits > _MOST_BITS:
        raise UnsupportedError(f"a number in the statement has over {_MOST_BITS:,} bits")
