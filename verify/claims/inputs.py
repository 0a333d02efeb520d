"""Inputs with no MDP at all: numbers in ranges, and sequences of vectors or of distributions."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from verify.claims.evaluate import evaluate
from verify.claims.quantity import Quantity
from verify.claims.terms import Operand, Term, term

Point = dict[Term, Any]  # a value for each input


class Variable(Quantity):
    """An input and its range. Bounds and lengths may be terms in earlier inputs.

    A lemma names it after the Python variable that holds it. Along the last axis, a "ball" has a norm of at
    most `high` and a "simplex" sums to 1.
    """

    def __init__(
        self,
        kind: Literal["real", "integer", "ball", "simplex"],
        low: Operand,
        high: Operand,
        shape: Mapping[str, Operand] | None = None,
        symbol: str = "",
    ):
        super().__init__("", symbol, " ".join(shape or {}))
        self.kind, self.low, self.high = kind, term(low), term(high)
        self.shape = [term(length) for length in (shape or {}).values()]

    def draw(self, rng: np.random.Generator, earlier: Point) -> Any:
        low, high = float(evaluate(self.low, earlier)), float(evaluate(self.high, earlier))
        shape = [int(evaluate(length, earlier)) for length in self.shape]
        if self.kind == "simplex":
            return rng.dirichlet(np.full(shape[-1], rng.choice([0.2, 1.0])), shape[:-1])
        if self.kind == "ball":
            x = rng.normal(size=shape)
            return high * x / np.maximum(np.linalg.norm(x, axis=-1, keepdims=True), 1)
        low, high = max(low, min(high, 0) - 1e6), min(high, max(low, 0) + 1e12)
        u = rng.random(shape)
        top = high + (self.kind == "integer")
        wide = low > 0 and high > 100 * low  # drawn evenly on a log scale
        value = low * (top / low) ** u if wide else low + (top - low) * u
        return np.minimum(np.floor(value), high).astype(np.int64)[()] if self.kind == "integer" else value


def real(low: Operand, high: Operand, *, symbol: str = "", **shape: Operand) -> Variable:
    """A real number from `low` to `high`, ends included, or an array of them: `real(0, 1, episode=K)`."""
    return Variable("real", low, high, shape, symbol)


def integer(low: Operand, high: Operand, *, symbol: str = "", **shape: Operand) -> Variable:
    """An integer from `low` to `high`, ends included, or an array of them."""
    return Variable("integer", low, high, shape, symbol)


def vectors(*, norm: Operand = 1, symbol: str = "", **shape: Operand) -> Variable:
    """Vectors, along the last axis, of Euclidean length at most `norm`: `vectors(episode=K, dim=d)`."""
    return Variable("ball", 0, norm, shape, symbol)


def distributions(*, symbol: str = "", **shape: Operand) -> Variable:
    """Probability distributions along the last axis: `distributions(episode=T, outcome=Z)`."""
    return Variable("simplex", 0, 1, shape, symbol)


@dataclass(frozen=True, eq=False)
class Inputs:
    """A domain of inputs. Each key of `ranges` is a quantity that takes the values of its variable, so
    a lemma about runs can also be checked on sequences. `examples` are tried before any drawn point.
    """

    ranges: Mapping[Term, Variable] = field(default_factory=dict)
    examples: Iterable[Point] | Callable[[], Iterable[Point]] = ()
    label: str = "inputs"

    def listed(self) -> Iterable[Point]:
        return self.examples() if callable(self.examples) else self.examples

    def draw(self, rng: np.random.Generator) -> Point:
        point: Point = {}
        for key, variable in self.ranges.items():
            point[key] = variable.draw(rng, point)
        return point


def variables(roots: Iterable[Term], library: Mapping[str, Term]) -> list[Variable]:
    """The variables that `roots` depend on, each after those that its range mentions."""
    found: dict[Variable, None] = {}
    seen: set[Term] = set()

    def visit(x: Term | str) -> None:
        if isinstance(x, str) or x in seen:
            return
        seen.add(x)
        if isinstance(x, Variable):
            for part in (x.low, x.high, *x.shape):
                visit(part)
            found[x] = None
        for need in x.needs(library) if isinstance(x, Quantity) else x.args:
            visit(need)

    for root in roots:
        visit(root)
    return list(found)
