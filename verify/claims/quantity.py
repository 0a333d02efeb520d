"""Named terms: computed by a function, recorded from a run, or short for a formula."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from verify.claims.terms import ATOM, Op, Operand, Term, ordered, term

QUANTITY = Op("quantity", lambda: None, "", "", elementwise=False)
DEFINED = Op("defined", lambda value: value, "", "", elementwise=False)


class Quantity(Term):
    """A leaf of a statement. Its `function` computes it; without one, the run or the inputs supply it."""

    def __init__(
        self,
        name: str,
        symbol: str = "",
        axes: str | None = "",
        function: Callable[..., Any] | None = None,
        binds: int = ATOM,
    ):
        self.layout = None if axes is None else tuple(axes.replace(",", " ").split())  # None: not an array
        super().__init__(QUANTITY, axes=ordered(self.layout or ()))
        self.name, self.symbol, self.function, self.binds = name, symbol, function, binds
        self.formula: Term | None = None  # the same on inputs, in operations that have a ball form

    def __repr__(self) -> str:
        return self.name

    def needs(self, library: Mapping[str, Term]) -> list[Term | str]:
        """What each parameter of the function names: a term, or else something that the run supplies.

        The first that is a term wins: the parameter's default, the function's own globals, `library`.
        """
        if self.function is None:
            return []
        plain = inspect.unwrap(getattr(self.function, "py_func", self.function))
        found: list[Term | str] = []
        for name, parameter in inspect.signature(plain).parameters.items():
            options = (parameter.default, getattr(plain, "__globals__", {}).get(name), library.get(name))
            found.append(next((o for o in options if isinstance(o, Term) and o is not self), name))
        return found


def quantity(
    symbol: str | Callable[..., Any] = "", axes: str = "", *, binds: int = ATOM
) -> Callable[[Callable[..., Any]], Quantity]:
    """Turn a NumPy function into a term, typeset as `symbol`, whose result has the space-separated `axes`.

    Its parameters name what it needs, as a pytest fixture's do. One called `memory` gets a namespace that
    lasts for the run. A quantity with an `episode` axis is called once for each block of episodes, in order.
    """
    if callable(symbol):  # used bare, as @quantity
        return Quantity(symbol.__name__, function=symbol)  # type: ignore[return-value]
    return lambda function: Quantity(function.__name__, symbol, axes, function, binds)


def intermediate(function: Callable[..., Any]) -> Quantity:
    """A result of any type that several quantities share. It cannot stand in a statement."""
    return Quantity(function.__name__, axes=None, function=function)


def is_intermediate(x: Term) -> bool:
    return isinstance(x, Quantity) and x.layout is None


def extra(name: str, symbol: str = "", axes: str = "episode stage state action") -> Quantity:
    """The array that the agent puts in `Plan.extras[name]`, with an `episode` axis in front of its own."""
    return Quantity(name, symbol, axes if "episode" in axes else f"episode {axes}")


class Defined(Term):
    """A formula that is printed by its name, with the definition given once beside the statement."""

    def __init__(self, name: str, value: Operand, symbol: str = ""):
        super().__init__(DEFINED, (term(value),))
        self.name, self.symbol = name, symbol


def define(name: str, value: Operand, symbol: str = "") -> Term:
    """Give a formula a name, and a LaTeX `symbol` where that differs: `L = define("L", log(2 / delta))`."""
    return Defined(name, value, symbol)


class Shown(Term):
    """A term that is printed as `written` and computed as `value`, a cheaper form of the same."""

    def __init__(self, written: Term, value: Term):
        super().__init__(DEFINED, (value,))
        self.written = written

    def walk(self) -> Iterator[Term]:
        yield self
        yield from self.written.walk()
