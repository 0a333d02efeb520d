"""Holds a failure that has no ball form against the spread that shows when the inputs move by a few ulps."""

from dataclasses import replace
from typing import Any

import numpy as np

from verify.base.errors import InputError
from verify.claims.checks import Checks
from verify.claims.inputs import Point, Variable
from verify.claims.printing import text
from verify.claims.probe import Noise, Probe

_SHAKES, _ULPS, _SPREADS = 8, 4, 4  # a failure must exceed so many times the spread of so many shakes
_ROUNDING = 1e-6  # a spread above this share of the operands is a jump, and not rounding


def shaken(probe: Probe, point: Point, noise: Noise | None, i: int, checks: Checks) -> Checks:
    """With a tolerance that takes in the spread of the slack. A failure at a jump is undecided."""
    reals = [key for key, x in point.items() if np.asarray(x).dtype.kind == "f"]
    if not reals or not checks.failed.any():
        return checks
    rng, spread, always = np.random.default_rng(0), np.zeros(checks.shape), checks.failed
    with np.errstate(all="ignore"):
        jump = _ROUNDING / checks.rtol * checks.tolerance
        for _ in range(_SHAKES):
            moved = point | {key: _moved(probe.keys[key], point[key], rng) for key in reals}
            try:
                again = probe.read(moved, noise).checks
            except InputError:  # it is not written for points that are even so little outside its ranges
                continue
            if again and again[i].shape == checks.shape:
                spread = np.fmax(spread, abs(again[i].slack - checks.slack))
                always = always & ~(again[i].slack > -jump)
        doubtful = checks.failed & ~(always & (checks.slack < -jump)) & (-checks.slack <= _SPREADS * spread)
        rounding = doubtful & (spread <= jump) & ~(checks.strict & (checks.slack == 0))
        size = np.where(rounding, checks.size + _SPREADS * spread / checks.rtol, checks.size)
    if not (undecided := doubtful & (spread > jump)).any():
        return replace(checks, size=size)
    why = f"{text(probe.lemma.links[i])} fails only where the last digit of an input decides it"
    return replace(checks, size=size, undecided=checks.undecided | undecided, why=why)


def _moved(variable: Variable | None, value: Any, rng: np.random.Generator) -> Any:
    """By a few ulps. An input at an end of its range stays there."""
    moved = value * (1 + np.finfo(float).eps * rng.integers(-_ULPS, _ULPS + 1, np.shape(value)))
    if variable is None or variable.kind != "real" or variable.has_formulas:
        return moved
    low, high = (float(end.op.compute(**end.options)) for end in (variable.low, variable.high))
    return np.clip(moved, min(low, np.min(value)), max(high, np.max(value)))
