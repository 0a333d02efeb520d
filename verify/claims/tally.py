"""Counts the checks of one relation over one run, in memory that does not grow with the run."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from verify.arrays import Array, Bools, Floats, Ints
from verify.claims.evaluate import Block
from verify.claims.terms import Axes
from verify.jit import inline, kernel

CHECKS, LIVE, VIOLATIONS, FAILED_ROWS, ROWS, LIVE_ROWS, FIRST_LIVE = range(7)  # entries of `counts`
LEAST_SLACK, TOP_RATIO, FIRST, WORST = range(4)  # rows of `marks`
SCORE, ROW, COLUMN, LHS, RHS, STRETCH_CHECKS, STRETCH_LIVE = range(7)  # columns of `marks` and `curve`
NEGATIVE, ZERO, LOWEST_POWER, BINS = 0, 1, -40, 82  # `histogram[2 + i]` starts at 2 ** (LOWEST_POWER + i)

Locate = Callable[[dict[str, int], int, Block], dict[str, int]]


@cache
def grid(episodes: int) -> Ints:
    """The ends of the stretches into which curves are cut: about eight for each factor of ten."""
    ends = np.unique(np.round(np.geomspace(1, episodes, 2 + int(8 * math.log10(episodes)))))
    return ends.astype(np.int64)


@dataclass(frozen=True)
class Mark:
    """A check worth remembering."""

    score: float
    at: dict[str, int]
    lhs: float
    rhs: float


class Tally:
    """A row is an episode or a trial, and holds the checks at all the other indices."""

    def __init__(self, axes: Axes, *, identity: bool, episodes: int):
        self.axes, self.identity, self.episodes = axes, identity, episodes
        self.counts = np.array([0, 0, 0, 0, 0, 0, -1])
        self.histogram = np.zeros(BINS, dtype=np.int64)
        self.slack_sum = np.zeros(1)  # of each row's smallest live slack
        self.curve = np.zeros((len(grid(episodes)), 7))
        self.curve[:, SCORE] = np.inf
        self.marks: dict[int, Mark] = {}
        self._marks = np.zeros((4, 5))
        self._marks[:, SCORE] = np.inf, -1.0, np.inf, np.inf

    def add(
        self,
        block: Block,
        sizes: dict[str, int],
        operands: tuple[Any, ...],
        rtol: float,
        until: float,
        locate: Locate | None,
    ) -> None:
        """Take in a block, up to episode `until`. `operands`: lhs, rhs, trivial, size, applies and counts."""
        shape = tuple(sizes[axis] for axis in self.axes)
        leading = self.axes[:1] in (("episode",), ("trial",))
        rows, inner = (shape[0], shape[1:]) if leading else (1, shape)
        first = int(block["k"][0]) if "k" in block else 0
        if first > 0 and not leading:
            return  # a statement about constants has been checked with the first block
        used = int(min(rows, until - first)) if self.axes[:1] != ("trial",) else rows
        columns = math.prod(inner)
        if used <= 0 or columns == 0:
            return
        steps = np.empty((6, 2), dtype=np.uint64)
        flat = [_flat(x, i, leading, inner, steps) for i, x in enumerate(operands)]
        state = self.counts, self._marks, self.curve, self.histogram, self.slack_sum
        changed = _scan(*flat, steps, first, used, columns, self.identity, rtol, grid(self.episodes), *state)
        for mark in range(4):
            if changed >> mark & 1:
                score, row, column, lhs, rhs = self._marks[mark].tolist()
                index = [int(row)] * leading + [int(i) for i in np.unravel_index(int(column), inner or 1)]
                at = dict(zip(self.axes, index, strict=False))
                self.marks[mark] = Mark(
                    score, locate(at, int(row) - first, block) if locate else at, lhs, rhs
                )


def _flat(x: Any, i: int, leading: bool, inner: tuple[int, ...], steps: Array) -> Array:
    """Operand `i` as a flat array. `steps[i]` gets the distances between its rows and its columns."""
    x = np.asarray(x, dtype=np.float64 if i < 4 else np.bool_)
    rows = x.shape[0] if leading and x.ndim else 1
    if x.size != rows and x.size != rows * math.prod(inner):
        x = np.broadcast_to(x, (rows, *inner) if leading else inner)
    steps[i] = x.size // rows * (rows > 1), x.size > rows
    flat: Array = np.ascontiguousarray(x).reshape(-1)
    flat.flags.writeable = False  # one type for numba, whatever the quantity returned
    return flat


@inline
def _note(table: Floats, i: int, score: float, row: int, column: int, lhs: float, rhs: float) -> None:
    table[i, SCORE], table[i, ROW], table[i, COLUMN] = score, row, column
    table[i, LHS], table[i, RHS] = lhs, rhs


@kernel
def _scan(
    lhs: Floats,
    rhs: Floats,
    trivial: Floats,
    size: Floats,
    applies: Bools,
    counts_as_live: Bools,
    steps: Array,
    first: int,
    rows: int,
    columns: int,
    identity: bool,
    rtol: float,
    ends: Ints,
    counts: Ints,
    marks: Floats,
    curve: Floats,
    histogram: Ints,
    slack_sum: Floats,
) -> int:
    """Judge each check and update the tally. Bit i of the result says that `marks[i]` has changed."""
    changed, stretch, top = 0, 0, marks[TOP_RATIO, SCORE]
    l0, r0, t0, z0, a0, c0 = steps[0, 0], steps[1, 0], steps[2, 0], steps[3, 0], steps[4, 0], steps[5, 0]
    l1, r1, t1, z1, a1, c1 = steps[0, 1], steps[1, 1], steps[2, 1], steps[3, 1], steps[4, 1], steps[5, 1]
    all_checks, all_live, live_rows, total = 0, 0, 0, 0.0
    for row in range(first, first + rows):
        i = np.uint64(row - first)
        checks, live, failed, least, where, last = 0, 0, 0, np.inf, np.uint64(0), np.uint64(0)
        rounding = rtol * size[i * z0] if z1 == 0 else 0.0
        for column in range(columns):
            j = np.uint64(column)
            if not applies[i * a0 + j * a1]:
                continue
            checks, last = checks + 1, j
            a, b = lhs[i * l0 + j * l1], rhs[i * r0 + j * r1]
            slack = -abs(b - a) if identity else b - a
            if not slack > -rounding and a != b:  # NaN comes here too
                if not slack > -rtol * (abs(a) + abs(b) + size[i * z0 + j * z1]):
                    failed += 1
                    slack = -np.inf if slack != slack else slack
                    if counts[VIOLATIONS] + failed == 1:
                        _note(marks, FIRST, slack, row, column, a, b)
                        changed |= 1 << FIRST
                    if slack < marks[WORST, SCORE]:
                        _note(marks, WORST, slack, row, column, a, b)
                        changed |= 1 << WORST
            if b < trivial[i * t0 + j * t1] and counts_as_live[i * c0 + j * c1]:
                live += 1
                where = j if slack < least else where
                least = slack if slack < least else least
                if a > top * b and b > rounding and a >= 0 and not identity:
                    top = a / b
                    _note(marks, TOP_RATIO, top, row, column, a, b)
                    changed |= 1 << TOP_RATIO
        if checks == 0:
            continue
        while stretch < len(ends) - 1 and row >= ends[stretch]:
            stretch += 1
        all_checks, all_live = all_checks + checks, all_live + live
        if failed:
            counts[VIOLATIONS] += failed
            counts[FAILED_ROWS] += 1
        curve[stretch, STRETCH_CHECKS] += checks
        if live == 0:
            if curve[stretch, STRETCH_LIVE] == 0:
                _note(curve, stretch, np.inf, row, 0, lhs[i * l0 + last * l1], rhs[i * r0 + last * r1])
            continue
        curve[stretch, STRETCH_LIVE] += live
        live_rows, total = live_rows + 1, total + least
        if least < curve[stretch, SCORE]:
            a, b = lhs[i * l0 + where * l1], rhs[i * r0 + where * r1]
            _note(curve, stretch, least, row, 0, a, b)
            if counts[FIRST_LIVE] < 0:
                counts[FIRST_LIVE] = row
            if least < marks[LEAST_SLACK, SCORE]:
                _note(marks, LEAST_SLACK, least, row, np.int64(where), a, b)
                changed |= 1 << LEAST_SLACK
        if least <= rounding or least < 2.0**LOWEST_POWER:
            histogram[NEGATIVE if failed else ZERO] += 1
        else:
            power = (np.float64(least).view(np.int64) >> 52) - 1023
            histogram[min(2 + power - LOWEST_POWER, BINS - 1)] += 1
    counts[CHECKS] += all_checks
    counts[LIVE] += all_live
    counts[ROWS] += rows
    counts[LIVE_ROWS] += live_rows
    slack_sum[0] += total
    return changed
