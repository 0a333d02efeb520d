"""Evaluates a violation on inputs again, from the same statement, in arithmetic that cannot round it away."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np
from flint import arb, ctx, fmpq

from verify.base.arrays import Array
from verify.claims import balls
from verify.claims.ball_sequences import ARITHMETIC, FloatOnlyError
from verify.claims.evaluate import Pass, Program
from verify.claims.inputs import Point, Variable
from verify.claims.probe import Probe, Reading, Sides
from verify.claims.quantity import DEFINED, Quantity
from verify.claims.terms import Term, term

_PRECISIONS = (128, 512, 4096)  # bits; an undecided comparison is tried at the next
_MOST_NUMBERS = 20_000  # in one point: balls are a thousand times slower than floats
_NEARLY = 1e-9  # an input this close to its range has only been rounded out of it


class _BallProgram(Program):
    def add(self, x: Term) -> int:
        if isinstance(x, Quantity):
            if x not in self.supplied and (x.function is not None or x.name != "k"):
                if x.formula is None:
                    raise FloatOnlyError(f"{x.name} is computed by NumPy")
                return self.add(x.formula)
        elif x.op is not DEFINED and x.op.name not in self.arithmetic:
            raise FloatOnlyError(f"{x.op.name} has no ball form")
        return super().add(x)


@dataclass
class Settled:
    """A reading without the violations that were only rounding, and what is known of those that remain."""

    reading: Reading
    certified: bool = False
    certificate: str = ""


@dataclass
class _Verdicts:
    lhs: Array
    rhs: Array
    applies: Array
    holds: Array


class Certifier:
    def __init__(self, probe: Probe, ranges: Mapping[Term, Variable]):
        self.probe, self.ranges = probe, ranges

    def settle(self, point: Point, reading: Reading, *, every_check: bool = False) -> Settled:
        """Only checks that failed in floats are judged, unless `every_check` is."""
        links, certificates = list(reading.links), []
        for i, sides in enumerate(reading.links):
            if every_check or sides.failed.any():
                links[i], certificate = self._link(point, i, sides, every_check)
                certificates += [certificate] * bool(links[i].failed.any())
        certified = [x for x in certificates if x.startswith("certified")]
        return Settled(replace(reading, links=links), bool(certified), [*certified, *certificates, ""][0])

    def _link(self, point: Point, i: int, sides: Sides, every_check: bool) -> tuple[Sides, str]:
        try:
            for bits in _PRECISIONS:
                with ctx.workprec(bits):
                    found = self._evaluate(point, i, sides)
                    suspect = np.broadcast_to(sides.failed | every_check, sides.shape)
                    cleared = (found.applies == balls.FALSE) | (found.holds == balls.TRUE)
                    refuted = suspect & (found.applies == balls.TRUE) & (found.holds == balls.FALSE)
                    agree = balls.each(_agree, 3)(found.lhs, found.rhs, bits == _PRECISIONS[-1])
                    cleared = cleared | np.asarray(agree, dtype=bool)
                    if refuted.any() or (cleared | ~suspect).all():
                        break
        except FloatOnlyError as error:
            if self.probe.lemma.scale is None:  # a NumPy function may cancel numbers of size 1 unseen
                sides = replace(sides, size=sides.size + 1)
            return sides, _float_only(sides, str(error))
        if refuted.any():
            return _corrected(sides, found, refuted), self._certificate(found, refuted)
        corrected = _corrected(sides, found, sides.failed & ~cleared)
        return corrected, _float_only(corrected, "ball arithmetic cannot decide it")

    def _evaluate(self, point: Point, i: int, sides: Sides) -> _Verdicts:
        lemma, link = self.probe.lemma, self.probe.lemma.links[i]
        program = self._program()
        where = term(0) <= 1 if lemma.where is None else lemma.where
        slots = [program.spread(x, sides.axes) for x in (*link.args, where, link)]
        slots += [program.add(x) for x in lemma.assumes if isinstance(x, Term)]
        if sum(np.size(value) for value in point.values()) > _MOST_NUMBERS:
            raise FloatOnlyError("the input is too large for ball arithmetic")
        lhs, rhs, applies, holds, *assumed = Pass(program, slots)(self.probe.block(self._inside(point)))
        applies = reduce(np.minimum, [_truth(x).min() for x in assumed], _truth(applies))
        return _Verdicts(*(np.broadcast_to(x, sides.shape) for x in (lhs, rhs, applies, _truth(holds))))

    def _program(self) -> Program:
        return _BallProgram(self.probe.library, supplied=self.probe.keys, arithmetic=ARITHMETIC)

    def _inside(self, point: Point) -> Point:
        """The point in exact numbers. Floats cannot sum to 1 or have length 1, so that is restored."""
        found = {key: balls.numbers(value) for key, value in point.items()}
        for key, variable in self.ranges.items():
            if key in found and variable.kind in ("real", "ball", "simplex"):
                program = self._program()
                low, high = Pass(program, [program.add(variable.low), program.add(variable.high)])(found)
                moved = _projected(variable.kind, found[key], low, high)
                drift = np.abs(np.asarray(balls.midpoints(moved), dtype=float) - point[key])
                if np.all(drift <= _NEARLY * np.abs(point[key])):
                    found[key] = moved
        return found

    def _certificate(self, found: _Verdicts, refuted: Array) -> str:
        gaps = [abs(a - b) for a, b in zip(found.lhs[refuted], found.rhs[refuted], strict=True)]
        gap = max(gaps, key=balls.midpoints)
        kind = "exact" if isinstance(gap, fmpq) else "ball"
        words = f"certified in {kind} arithmetic, by a margin of {balls.midpoints(gap):.6g}"
        if assumed := self.probe.assumed_in_floats:
            words += f" (given {' and '.join(assumed)}, checked in floating point)"
        return words


def _truth(x: Any) -> Array:
    return np.asarray(balls.midpoints(x), dtype=float)


def _projected(kind: str, x: Any, low: Any, high: Any) -> Any:
    if kind == "real":
        return balls.minimum(balls.maximum(x, low), high)
    if kind == "simplex":
        return balls.divide(x, balls.add.reduce(x, axis=-1, keepdims=True))
    length = balls.root(balls.add.reduce(balls.multiply(x, x), axis=-1, keepdims=True))
    return balls.multiply(x, balls.divide(high, balls.maximum(length, high)))


def _agree(a: Any, b: Any, last: bool) -> bool:
    """Balls never prove an equality. Sides that agree to 30 digits have no gap that a float could show."""
    a, b = arb(a), arb(b)
    return bool(a.overlaps(b) and abs(a - b) < (abs(a) + abs(b)) * 1e-30 + (arb(10) ** -400 if last else 0))


def _corrected(sides: Sides, found: _Verdicts, failed: Array) -> Sides:
    """The true values, rounded so that exactly the checks in `failed` fail with no tolerance."""
    lhs, rhs = _truth(found.lhs), _truth(found.rhs)
    with np.errstate(all="ignore"):
        known = ~(np.isnan(lhs) | np.isnan(rhs))
        lhs, rhs = np.where(known, lhs, sides.lhs), np.where(known, rhs, sides.rhs)
        beyond = ~(lhs == rhs) if sides.identity else ~(lhs <= rhs)
        lhs = np.where(failed == beyond, lhs, np.where(failed, np.nextafter(rhs, np.inf), rhs))
    applies = failed | (np.logical_and(sides.applies, found.applies != balls.FALSE) & known)
    return replace(sides, lhs=lhs, rhs=rhs, applies=applies, rtol=0.0)


def _float_only(sides: Sides, why: str) -> str:
    with np.errstate(all="ignore"):
        margin = np.max(np.where(sides.failed, abs(sides.lhs - sides.rhs), 0), initial=0)
    if np.isnan(margin):
        return "floating point only: a side is undefined (NaN) there. Narrow the range, or add `where`."
    return f"floating point only, by a margin of {margin:.6g}: {why}"
