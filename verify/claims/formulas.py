"""A term as a formula: told apart from others by its form, and evaluated at values that no run has had."""

from collections.abc import Callable, Hashable, Mapping
from typing import Any

import numpy as np

from verify.claims import printing
from verify.claims.quantity import Defined, Quantity, Shown
from verify.claims.terms import Term, in_order


def signature(top: Term) -> Hashable:
    """Equal for two terms that were built alike from the same quantities, for as long as those live."""
    numbers: dict[Term, int] = {}
    parts: list[Hashable] = []
    for x in in_order(top, lambda x: x.args):
        numbers[x] = len(parts)
        operands = tuple(numbers[arg] for arg in x.args)
        operation = x.op.name, x.op.compute, tuple(x.options.items())
        parts.append(x.serial if isinstance(x, Quantity) else (operation, operands))
    return tuple(parts)


def spelled_out(x: Term) -> str:
    """Its text, and that of each named formula in it."""
    names = [f"{y.name} = {printing.text(y.args[0])}" for y in printing.definitions(x)]
    return ", where ".join(filter(None, [printing.text(x), "; ".join(names)]))


def value_at(top: Term, values: Mapping[str, Any], constant: Callable[[Term], Any]) -> Any:
    """`top`, with the terms of these names replaced by arrays that broadcast.

    Any other quantity gets its value from `constant`. Where that is None, so is the answer.
    """

    def operands(x: Term) -> tuple[Term, ...]:
        return () if getattr(x, "name", None) in values else x.written_with

    found: dict[Term, Any] = {}
    with np.errstate(all="ignore"):
        for x in in_order(top, operands):
            if (name := getattr(x, "name", "")) in values:
                found[x] = np.asarray(values[name], dtype=np.float64)
            elif isinstance(x, Defined | Shown):
                found[x] = found[x.written_with[0]]
            elif x.op.elementwise:
                found[x] = x.op.compute(*(found[arg] for arg in x.args), **x.options)
            elif (value := None if x.axes else constant(x)) is None:
                return None
            else:
                found[x] = value
    return found[top]
