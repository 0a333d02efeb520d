"""Points that the statement itself suggests: its own numbers, and the boundaries of its conditions.

A claim often fails only at such a place, or in a sliver beside it, and no draw lands there.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import cycle, islice, product

import numpy as np

from verify.base.errors import InputError
from verify.claims import terms
from verify.claims.evaluate import Pass, Program
from verify.claims.inputs import Inputs, Point
from verify.claims.lemma import Lemma
from verify.claims.terms import Term
from verify.search.candidates import Generator, candidate
from verify.search.domains import numbers

_MOST = 24  # pairs of an input and a number, and of an input and a condition
_COMPARISONS = (terms.LE, terms.LT, terms.EQ, terms.NE)
_HALVINGS = 100


def landmarks(lemma: Lemma, domain: Inputs, rng: Generator) -> Iterator[Point]:
    parts = [x for top in lemma.terms for x in terms.in_order(top, lambda x: x.args)]
    keys = list(numbers(domain).values())
    written = {float(x.op.compute(**x.options)) for x in parts if x.op in (terms.NUMBER, terms.ROUNDED)}
    values = sorted(written, key=lambda x: -len(repr(x)))
    for value in values[: _MOST // 4] if len(keys) > 1 else ():
        yield from _moved(domain, _round_point(domain, rng) | dict.fromkeys(keys, value))
    for value, key in islice(product(values, keys), _MOST):
        point = _round_point(domain, rng)
        low, high, _ = domain.extent(key, point)
        if low < value < high:
            yield from _moved(domain, point, key, value)
    links = set(lemma.links)
    conditions = dict.fromkeys(x for x in parts if x.op in _COMPARISONS and not x.axes and x not in links)
    for condition, key in islice(cycle(product(conditions, keys)), _MOST):
        with suppress(InputError):  # it cannot be evaluated there, or reads more than the inputs
            yield from _on_boundary(condition, key, domain, rng)


def _round_point(domain: Inputs, rng: Generator) -> Point:
    """With short decimals, so that a boundary through it can be met exactly."""
    point = candidate(domain, rng, structure=0.3)
    short = {key: float(f"{point[key]:.2g}") for key in numbers(domain).values()}
    return next(_moved(domain, point | short), point)


def _moved(domain: Inputs, point: Point, key: Term | None = None, value: float = 0) -> Iterator[Point]:
    with suppress(InputError):  # a range is empty there
        yield domain.fitted(point if key is None else point | {key: value})


def _on_boundary(condition: Term, key: Term, domain: Inputs, rng: Generator) -> Iterator[Point]:
    """Where the sides of `condition` cross as `key` moves: at that value, and on either side of it."""
    program = Program({}, supplied=domain.ranges)
    slot = program.add(condition.args[0] - condition.args[1])
    if key not in (reads := program.reads(slot)) or not reads <= program.offered:
        return
    for _ in range(3):
        point = _round_point(domain, rng)

        def difference(value: float, point: Point = point) -> float:
            moved = next(_moved(domain, point, key, value), None)
            return np.nan if moved is None else float(Pass(program, [slot])(moved)[0])

        if ends := _crossing(difference, *domain.extent(key, point)[:2], whole=domain.ranges[key].whole):
            for value in dict.fromkeys([float(f"{sum(ends) / 2:.10g}"), *ends]):
                yield from _moved(domain, point, key, value)
            return


def _crossing(f: Callable[[float], float], low: float, high: float, *, whole: bool) -> list[float]:
    """Two close values between which `f` changes its sign, if it has different signs at the ends."""
    first = np.sign(f(low))
    if not first * np.sign(f(high)) < 0:
        return []
    for _ in range(_HALVINGS):
        if high - low <= (1 if whole else 1e-12 * max(abs(low), abs(high))):
            break
        middle = (low + high) // 2 if whole else (low + high) / 2
        low, high = (middle, high) if np.sign(f(middle)) == first else (low, middle)
    return [low, high]
