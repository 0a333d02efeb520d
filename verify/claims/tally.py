"""Counts the checks of one relation over one run, in memory that does not grow with the run.

Checks are judged a chunk of rows at a time, by a short loop that vectorises. Only a chunk that may hold a
violation or a new extreme is looked at again.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from verify.base.arrays import Array, Bools, Floats, Ints
from verify.base.jit import inline, kernel, part
from verify.base.simd import first, four, greatest, lane, least, load_where, short, some, total, where
from verify.claims.checks import Checks, breaks, is_wide
from verify.claims.rounding import RTOL
from verify.claims.terms import Axes

CHECKS, LIVE, VIOLATIONS, ROWS, FIRST_LIVE = range(5)  # entries of `counts`
LEAST_SLACK, TOP_RATIO, FIRST, WORST = range(4)  # rows of `marks`
SCORE, ROW, COLUMN, LHS, RHS, STRETCH_CHECKS, STRETCH_LIVE = range(7)  # columns of `marks` and `curve`
NEGATIVE, ZERO, LOWEST_POWER, BINS = 0, 1, -40, 82  # `histogram[2 + i]` starts at 2 ** (LOWEST_POWER + i)
_ANY_LIVE, _ANY = 4, 5  # further things to search a chunk for, beside the marks
_NOTHING = 0, np.inf, -1.0, np.inf, -1.0  # the extremes of a chunk that has none
_KINDS = (np.float64,) * 4 + (np.bool_,) * 2  # of the arrays of `_Chunk`
_ABOVE = 1 + 1e-15  # so that a ratio which stays the same is not taken for a record, by rounding
_CHUNK = 512  # checks
_SAMPLED_FROM, _STRIDE = 20_000, 127  # after so many live checks, the histogram takes one in so many

Locate = Callable[[dict[str, int], int], dict[str, int]]  # adds to the place of a check in a row of its block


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


class _Chunk(NamedTuple):
    """Flat operands. One that is the same in every row holds a single chunk, and serves for each."""

    lhs: Floats
    rhs: Floats
    trivial: Floats
    size: Floats
    applies: Bools
    may_be_live: Bools
    identity: bool
    strict: bool
    rtol: float


class Tally:
    """A row is an episode or a trial, and holds the checks at all the other indices."""

    def __init__(self, axes: Axes, *, episodes: int):
        self.axes, self.episodes = axes, episodes
        self.counts = np.array([0, 0, 0, 0, -1])
        self.histogram = np.zeros(BINS, dtype=np.int64)
        self.slack_sum = np.zeros(1)  # over live checks
        self.any_ratio = np.full(1, -1.0)  # the largest over all checks, live or not
        self.failed_ratio = -1.0  # the largest over the checks that failed
        self.curve = np.zeros((len(grid(episodes)), 7))
        self.curve[:, SCORE] = np.inf
        self.marks: dict[int, Mark] = {}
        self.above_rounding = False  # some check had a side that its tolerance does not swallow
        self.below_rounding = False  # some check had two sides that it swallows, and that are not 0
        self.forgiven = False  # a live check passed by its tolerance alone, by much more than rounding
        self.beyond_any_factor = False  # a check failed that no factor on its right side would mend
        self._marks = np.zeros((4, 5))
        self._marks[:, SCORE] = np.inf, -1.0, np.inf, np.inf

    def add(
        self,
        checks: Checks,
        start: int = 0,
        locate: Locate | None = None,
        tiles: dict[int, tuple[Any, Array]] | None = None,
    ) -> None:
        """Take in a block that begins with episode `start`. `tiles` keeps, from block to block, the chunks of
        the operands that are constant.
        """
        leading, tiles = self.axes[:1] in (("episode",), ("trial",)), {} if tiles is None else tiles
        rows, inner = (checks.shape[0], checks.shape[1:]) if leading else (1, checks.shape)
        columns = math.prod(inner)
        if rows * columns == 0 or (start > 0 and not leading):
            return  # a statement about constants has been checked with the first block
        if not self.above_rounding:
            self.above_rounding, below = checks.against_rounding()
            self.below_rounding |= below
        chunk = min(rows, max(1, _CHUNK // columns))
        operands = checks.lhs, checks.rhs, checks.trivial, checks.size, checks.decided, checks.may_be_live
        flat, moving = [], 0
        for i, x in enumerate(operands):
            source, array = tiles.get(i, (None, x))
            if source is not x or len(array) != chunk * columns:
                array, repeats = _flat(x, _KINDS[i], (rows, *inner), chunk)
                if repeats:
                    tiles[i] = x, array
                else:
                    moving |= 1 << i
            flat.append(array)
        masked = operands[4] is not np.True_ or operands[5] is not np.True_
        rule = checks.identity, checks.strict, checks.rtol
        layout = moving, masked, start, rows, columns, chunk, grid(self.episodes)
        state = self.counts, self._marks, self.curve, self.histogram, self.slack_sum, self.any_ratio
        arguments: Any = *flat, *rule, *layout, *state
        earlier = self.counts[VIOLATIONS]
        changed = _scan(*arguments)
        if self.counts[VIOLATIONS] > earlier:
            self._note_failures(checks)
        for mark in range(changed.bit_length()):
            if changed >> mark & 1:
                score, row, column, lhs, rhs = self._marks[mark].tolist()
                index = [int(row)] * leading + _unravel(int(column), inner)
                at = dict(zip(self.axes, index, strict=True))
                self.marks[mark] = Mark(score, locate(at, int(row) - start) if locate else at, lhs, rhs)
                if mark == LEAST_SLACK and checks.rtol == RTOL:
                    self.forgiven = bool(is_wide(score, lhs, rhs))

    def _note_failures(self, checks: Checks) -> None:
        failed, lhs, rhs = np.broadcast_arrays(checks.failed, checks.lhs, checks.rhs)
        lhs, rhs = lhs[failed], rhs[failed]
        self.beyond_any_factor |= not np.all((rhs > 0) & (lhs < np.inf))
        if not checks.identity:
            with np.errstate(all="ignore"):
                self.failed_ratio = float(np.fmax.reduce((lhs / rhs)[rhs > 0], initial=self.failed_ratio))


def _flat(x: Any, kind: type, shape: tuple[int, ...], chunk: int) -> tuple[Array, bool]:
    """An operand of `_Chunk`, and whether it is the same in every row."""
    array: Array = np.asarray(x, kind)
    repeats = array.ndim < len(shape) or len(array) < shape[0]
    if array.shape != (wanted := (chunk, *shape[1:]) if repeats else shape):
        array, values = np.empty(wanted, kind), array
        array[...] = values
    flat = array.ravel()
    flat.setflags(write=False)  # one type for numba, whatever the quantity returned
    return flat, repeats


def _unravel(index: int, shape: tuple[int, ...]) -> list[int]:
    return [*_unravel(index // shape[-1], shape[:-1]), index % shape[-1]] if shape else []


@inline
def _span(moves: int, start: int, count: int) -> slice:
    return slice(start * (moves & 1), start * (moves & 1) + count)


@inline
def _chunk(c: _Chunk, moving: int, start: int, count: int) -> _Chunk:
    """Bit i of `moving` says that operand i differs between rows."""
    return _Chunk(
        c.lhs[_span(moving, start, count)],
        c.rhs[_span(moving >> 1, start, count)],
        c.trivial[_span(moving >> 2, start, count)],
        c.size[_span(moving >> 3, start, count)],
        c.applies[_span(moving >> 4, start, count)],
        c.may_be_live[_span(moving >> 5, start, count)],
        c.identity,
        c.strict,
        c.rtol,
    )


@inline
def _operands(c: _Chunk, i: int, count: int) -> tuple[Any, ...]:
    """Up to four checks, from check i on. The lanes beyond `count` do not apply."""
    there = first(count)
    return (
        load_where(c.lhs, i, there),
        load_where(c.rhs, i, there),
        load_where(c.trivial, i, there),
        load_where(c.size, i, there),
        load_where(c.applies, i, there),
        load_where(c.may_be_live, i, there),
    )


@inline
def _slack(a: Any, b: Any, identity: bool) -> Any:
    return where(four(identity), -abs(b - a), b - a)


@inline
def _judge(c: _Chunk, i: int, count: int) -> tuple[Any, Any, Any, Any]:
    """Whether those checks are live and whether they fail, their slack, and their ratio or -1."""
    a, b, trivial, size, applies, may_be_live = _operands(c, i, count)
    rounding, slack, ratio = c.rtol * size, _slack(a, b, c.identity), a / b
    fails = applies & breaks(a, b, slack, size, c.rtol, four(c.strict))
    live = applies & may_be_live & (b < trivial)
    slack = where(slack == slack, slack, where(a == b, 0.0, -np.inf))
    signs = (a >= 0) & (b > where(rounding < np.inf, rounding, 0.0))
    has_ratio = applies & signs & (ratio >= 0) & (not c.identity)
    return live, fails, slack, where(has_ratio, ratio, -1.0)


@inline
def _glance(c: _Chunk, i: int, count: int, mixed: bool, lively: bool, records: Any, sums: Any) -> Any:
    """Add up to four checks to the `sums` of `_screen`."""
    (checks, lives, slacks, notable), (low, top, top_of_all) = sums, records
    a, b, trivial, size, applies, may_be_live = _operands(c, i, count)
    applies, may_be_live = (applies, may_be_live) if mixed else (first(count), four(lively))
    slack, live = _slack(a, b, c.identity), applies & may_be_live & (b < trivial)
    rounding = c.rtol * (size + abs(b))
    safe = (slack >= -rounding) & (rounding < np.inf) & ~(four(c.strict) & (a == b))
    odd = (applies & (~safe | ((a > top_of_all * b) & (b > 0)))) | (live & ((slack < low) | (a > top * b)))
    return (
        checks + where(applies, 1.0, 0.0) if mixed else checks,
        lives + where(live, 1.0, 0.0),
        slacks + where(live, slack, 0.0),
        notable + where(odd, 1.0, 0.0),
    )


@inline
def _glances(c: _Chunk, mixed: bool, lively: bool, records: Any) -> tuple[int, int, float, bool]:
    count, zero = len(c.lhs), four(0.0)
    sums = _glance(c, count & -4, count & 3, mixed, lively, records, (zero, zero, zero, zero))
    for i in range(count >> 2):
        sums = _glance(c, 4 * i, 4, mixed, lively, records, sums)
    checks, lives, slacks, notable = sums
    return int(total(checks)) if mixed else count, int(total(lives)), total(slacks), total(notable) > 0


@part
def _is_uniform(mask: Bools) -> bool:
    differences = np.uint8(0)
    for i in range(len(mask)):
        differences |= np.uint8(mask[i] != mask[0])
    return not differences


@part
def _screen(c: _Chunk, masked: bool, records: Any) -> tuple[int, int, float, bool]:
    """A chunk's checks, live checks and summed slack, and whether any may fail or set a record.

    Each call below compiles to a loop of its own. Most chunks need not read their masks check by check.
    """
    if masked and not (c.applies[0] and _is_uniform(c.applies) and _is_uniform(c.may_be_live)):
        return _glances(c, True, True, records)
    return _glances(c, False, True, records) if c.may_be_live[0] else _glances(c, False, False, records)


@part
def _extremes(c: _Chunk) -> tuple[int, float, float, float, float]:
    """A chunk's violations, least live slack, top live ratio, worst failing slack, and top ratio of all."""
    failures, low, top, worst, top_of_all = four(0.0), four(np.inf), four(-1.0), four(np.inf), four(-1.0)
    for i in range(0, len(c.lhs), 4):
        short()
        live, fails, slack, ratio = _judge(c, i, len(c.lhs) - i)
        failures = failures + where(fails, 1.0, 0.0)
        low, worst = where(live & (slack < low), slack, low), where(fails & (slack < worst), slack, worst)
        top, top_of_all = (
            where(live & (ratio > top), ratio, top),
            where(ratio > top_of_all, ratio, top_of_all),
        )
    return int(total(failures)), least(low), greatest(top), least(worst), greatest(top_of_all)


@part
def _judge_one(c: _Chunk, i: int) -> tuple[bool, bool, float, float]:
    live, fails, slack, ratio = _judge(c, i, 1)
    return lane(live, 0), lane(fails, 0), lane(slack, 0), lane(ratio, 0)


@part
def _find(c: _Chunk, what: int, row: int, columns: int, entry: Floats) -> None:
    """Note in `entry` the first check of a chunk, which starts at `row`, that is the most of `what`."""
    best, found = np.inf, -1
    for i in range(0, len(c.lhs), 4):
        live, fails, slack, ratio = _judge(c, i, len(c.lhs) - i)
        ratio = where(live, ratio, -1.0)
        applies = _operands(c, i, len(c.lhs) - i)[4]
        counts = fails if what in (FIRST, WORST) else applies if what == _ANY else live
        score = -ratio if what == TOP_RATIO else four(0.0) if what in (FIRST, _ANY_LIVE) else slack
        for j in range(4 * some(counts & ((score < best) | (found < 0)))):
            if lane(counts, j) and (lane(score, j) < best or found < 0):
                best, found = lane(score, j), i + j
    _, _, its_slack, its_ratio = _judge_one(c, found)
    entry[SCORE] = its_ratio if what == TOP_RATIO else np.inf if what == _ANY else its_slack
    entry[ROW], entry[COLUMN] = row + found // columns, found % columns
    entry[LHS], entry[RHS] = c.lhs[found], c.rhs[found]


@inline
def _sample(c: _Chunk, seen: int, lives: int, histogram: Ints) -> None:
    stride, i = (1, 0) if lives < _SAMPLED_FROM else (_STRIDE, -seen % _STRIDE)
    while i < len(c.lhs):
        live, fails, slack, _ = _judge_one(c, i)
        if live:
            power = int(np.float64(slack).view(np.int64) >> 52) - 1023 - LOWEST_POWER
            tight = slack <= c.rtol * c.size[i] or power < 0
            histogram[NEGATIVE if fails else ZERO if tight else min(2 + power, BINS - 1)] += stride
        i += stride


@kernel
def _scan(
    lhs: Floats,
    rhs: Floats,
    trivial: Floats,
    size: Floats,
    applies: Bools,
    may_be_live: Bools,
    identity: bool,
    strict: bool,
    rtol: float,
    moving: int,
    masked: bool,
    first_row: int,
    rows: int,
    columns: int,
    chunk: int,
    ends: Ints,
    counts: Ints,
    marks: Floats,
    curve: Floats,
    histogram: Ints,
    slack_sum: Floats,
    any_ratio: Floats,
) -> int:
    """Judge each check and update the tally. Bit i of the result says that `marks[i]` has changed."""
    every = _Chunk(lhs, rhs, trivial, size, applies, may_be_live, identity, strict, rtol)
    changed, stretch, row, end = 0, 0, first_row, first_row + rows
    while row < end:
        while stretch < len(ends) - 1 and row >= ends[stretch]:
            stretch += 1
        stop = end if stretch == len(ends) - 1 else min(end, ends[stretch])
        entry = curve[stretch]
        tightest = steepest = worst = -1  # the first rows of the chunks that hold new extremes
        # Slack often moves one way, so the last chunk is measured first: few others will then beat it.
        last = stop - 1 - (stop - 1 - row) % chunk
        at_last = _extremes(_chunk(every, moving, (last - first_row) * columns, (stop - last) * columns))
        while row < stop:
            c = _chunk(every, moving, (row - first_row) * columns, min(chunk, stop - row) * columns)
            to_beat = np.nan if identity else max(marks[TOP_RATIO, SCORE], at_last[2], 0.0)
            needed = np.nan if identity else max(any_ratio[0], at_last[4], 0.0) * _ABOVE
            records = min(entry[SCORE], at_last[1]), to_beat, needed
            checks, lives, slacks, notable = _screen(c, masked, records)
            extremes = at_last if row == last else _extremes(c) if notable else _NOTHING
            failures, low, top, lowest, top_of_all = extremes
            any_ratio[0] = max(any_ratio[0], top_of_all)
            if failures and counts[VIOLATIONS] == 0:
                _find(c, FIRST, row, columns, marks[FIRST])
                changed |= 1 << FIRST
            if lowest < marks[WORST, SCORE]:
                marks[WORST, SCORE], worst = lowest, row
            if lives and counts[LIVE] == 0:
                _find(c, _ANY_LIVE, row, columns, entry)
                counts[FIRST_LIVE], entry[SCORE] = entry[ROW], np.inf
            elif checks and entry[STRETCH_CHECKS] == 0:
                _find(c, _ANY, row, columns, entry)
            if low < entry[SCORE]:
                entry[SCORE], tightest = low, row
            if top > marks[TOP_RATIO, SCORE]:
                marks[TOP_RATIO, SCORE], steepest = top, row
            if lives:
                _sample(c, row * columns, counts[LIVE] + lives, histogram)
            counts[CHECKS] += checks
            counts[LIVE] += lives
            counts[VIOLATIONS] += failures
            entry[STRETCH_CHECKS] += checks
            entry[STRETCH_LIVE] += lives
            slack_sum[0] += slacks
            row = min(row + chunk, stop)
        for what, start in ((LEAST_SLACK, tightest), (TOP_RATIO, steepest), (WORST, worst)):
            if start >= 0:
                c = _chunk(every, moving, (start - first_row) * columns, min(chunk, stop - start) * columns)
                _find(c, what, start, columns, entry if what == LEAST_SLACK else marks[what])
                changed |= (what != LEAST_SLACK) << what
        if entry[SCORE] < marks[LEAST_SLACK, SCORE]:
            for column in range(marks.shape[1]):
                marks[LEAST_SLACK, column] = entry[column]
            changed |= 1 << LEAST_SLACK
    counts[ROWS] += rows
    return changed
