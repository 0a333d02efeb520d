"""A statement about numbers as a SymPy expression, with the conditions under which it is defined."""

import operator
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import sympy

from verify.claims.inputs import Variable
from verify.claims.printing import text
from verify.claims.quantity import DEFINED
from verify.claims.terms import NUMBER, Term

Expression: TypeAlias = Any


class UnsupportedError(Exception):
    """The statement holds something that the prover does not know."""


_OPERATIONS: dict[str, Callable[..., Expression]] = {
    "infinity": lambda: sympy.oo,
    "e": lambda: sympy.E,
    "pi": lambda: sympy.pi,
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "div": operator.truediv,
    "pow": operator.pow,
    "neg": operator.neg,
    "abs": sympy.Abs,
    "sqrt": sympy.sqrt,
    "log": sympy.log,
    "exp": sympy.exp,
    "floor": sympy.floor,
    "ceil": sympy.ceiling,
    "harmonic": lambda n: sympy.expand_func(sympy.harmonic(n)),
    "min": lambda a, b: sympy.Min(a, b, evaluate=a.is_number and b.is_number),
    "max": lambda a, b: sympy.Max(a, b, evaluate=a.is_number and b.is_number),
    "le": sympy.Le,
    "lt": sympy.Lt,
    "eq": sympy.Eq,
    "ne": sympy.Ne,
    "and": sympy.And,
    "or": sympy.Or,
    "not": sympy.Not,
    "select": lambda condition, a, b: sympy.Piecewise((a, condition), (b, True)),
    "indicator": lambda condition: sympy.Piecewise((1, condition), (0, True)),
}


def _power_defined(base: Expression, exponent: Expression) -> Expression:
    if exponent.is_integer:
        return sympy.Or(exponent >= 0, sympy.Ne(base, 0))
    return sympy.Or(base > 0, sympy.And(sympy.Eq(base, 0), exponent >= 0))


_DOMAINS: dict[str, Callable[..., Expression]] = {
    "div": lambda _, divisor: sympy.Ne(divisor, 0),
    "sqrt": lambda x: x >= 0,
    "log": lambda x: x > 0,
    "harmonic": lambda n: n >= 0,
    "pow": _power_defined,
}


class Translation:
    """`symbols` has one for each number in `ranges` and for any one entry of each array of numbers.

    `bounds` says that each lies in its range.
    """

    def __init__(self, ranges: Mapping[Term, Variable]):
        self.symbols: dict[Term, Expression] = {}
        self.bounds: list[Expression] = []
        for i, (key, variable) in enumerate(ranges.items()):
            if variable.kind in ("ball", "simplex"):
                continue
            low, high = self(variable.low), self(variable.high)
            facts = {"positive": low.is_positive, "nonnegative": low.is_nonnegative}
            facts["integer" if variable.whole else "real"] = True
            symbol = self.symbols[key] = sympy.Symbol(
                f"x{i}", **{name: True for name in facts if facts[name]}
            )
            self.bounds += [sympy.Le(a, b, evaluate=False) for a, b in ((low, symbol), (symbol, high))]
        self.bounds = [bound for bound in self.bounds if not bound.has(sympy.oo, -sympy.oo)]

    def __call__(self, x: Term) -> Expression:
        if x in self.symbols:
            return self.symbols[x]
        if x.op is DEFINED:
            return self(x.args[0])
        if x.op is NUMBER:
            return sympy.Rational(x.options["value"])
        if x.op.name not in _OPERATIONS:
            raise UnsupportedError(f"it does not know {text(x)}")
        try:
            return _OPERATIONS[x.op.name](*map(self, x.args))
        except (TypeError, ValueError):  # SymPy refuses to compare what is not real
            raise UnsupportedError(f"{text(x)} is not defined") from None

    def domains(self, x: Term, guard: Expression = sympy.true) -> list[tuple[Term, Expression]]:
        """What each part of `x` needs, inner parts first. SymPy would cancel x / x, so the term is asked."""
        if x.op.name == "select":
            condition, then, otherwise = x.args
            met = self(condition)
            return [
                *self.domains(condition, guard),
                *self.domains(then, guard & met),
                *self.domains(otherwise, guard & ~met),
            ]
        found = [need for arg in x.args for need in self.domains(arg, guard)]
        if x.op.name in _DOMAINS:
            found.append((x, sympy.Implies(guard, _DOMAINS[x.op.name](*map(self, x.args)))))
        return [(part, need) for part, need in found if need is not sympy.true]


def simplified(x: Expression) -> Expression:
    """With the logarithm of a product split, where the factors are known to be positive."""
    return x.replace(sympy.log, lambda arg: sympy.expand_log(sympy.log(arg), factor=True))
