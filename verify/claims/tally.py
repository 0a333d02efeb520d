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

from verify.arrays import Array, Bools, Floats, Ints
from verify.claims.evaluate import Block
from verify.claims.terms import Axes
from verify.jit import inline, kernel

CHECKS, LIVE, VIOLATIONS, FAILED_ROWS, ROWS, FIRST_LIVE = range(
    6
)  # entries of `counts`; only trials fail as rows
LEAST_SLACK, TOP_RATIO, FIRST, WORST = range(4)  # rows of `marks`
SCORE, ROW, COLUMN, LHS, RHS, STRETCH_CHECKS, STRETCH_LIVE = range(7)  # columns of `marks` and `curve`
NEGATIVE, ZERO, LOWEST_POWER, BINS = 0, 1, -40, 82  # `histogram[2 + i]` starts at 2 ** (LOWEST_POWER + i)
_ANY_LIVE, _ANY = 4, 5  # further things to search a chunk for, beside the marks
_NOTHING = 0, np.inf, -1.0, np.inf  # the extremes of a chunk that has none
_CHUNK = 512  # checks
_SAMPLED_FROM, _STRIDE = 20_000, 127  # after so many live checks, the histogram takes one in so many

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


class _Checks(NamedTuple):
    """Flat operands. One that is the same in every row holds a single chunk, and serves for each."""

    lhs: Floats
    rhs: Floats
    trivial: Floats
    size: Floats
    applies: Bools
    may_be_live: Bools
    identity: bool
    rtol: float


class Tally:
    """A row is an episode or a trial, and holds the checks at all the other indices."""

    def __init__(self, axes: Axes, *, identity: bool, episodes: int):
        self.axes, self.identity, self.episodes = axes, identity, episodes
        self.counts = np.array([0, 0, 0, 0, 0, -1])
        self.histogram = np.zeros(BINS, dtype=np.int64)
        self.slack_sum = np.zeros(1)  # over live checks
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
        tiles: dict[int, tuple[Any, Array]],
    ) -> None:
        """Take in a block, up to episode `until`. `operands` are the arrays of `_Checks`, ready to
        broadcast. `tiles` keeps, from block to block, the chunks of those that are constant.
        """
        shape = tuple(sizes[axis] for axis in self.axes)
        leading, trials = self.axes[:1] in (("episode",), ("trial",)), self.axes[:1] == ("trial",)
        rows, inner = (shape[0], shape[1:]) if leading else (1, shape)
        first = int(block["k"][0]) if "k" in block else 0
        if first > 0 and not leading:
            return  # a statement about constants has been checked with the first block
        used, columns = rows if trials else int(min(rows, until - first)), math.prod(inner)
        if used <= 0 or columns == 0:
            return
        chunk = 1 if trials else min(rows, max(1, _CHUNK // columns))
        flat = [_flat(i, x, (rows, *inner), chunk, tiles) for i, x in enumerate(operands)]
        moving = sum(1 << i for i in range(6) if i not in tiles)
        masked = not all(x is np.True_ for x in operands[4:])
        state = self.counts, self._marks, self.curve, self.histogram, self.slack_sum
        ends = grid(self.episodes)
        arguments: Any = *flat, self.identity, rtol, moving, masked, first, used, columns, chunk, ends, *state
        changed = _scan(*arguments)
        for mark in range(4):
            if changed >> mark & 1:
                score, row, column, lhs, rhs = self._marks[mark].tolist()
                index = [int(row)] * leading + _unravel(int(column), inner)
                at = dict(zip(self.axes, index, strict=True))
                place = locate(at, int(row) - first, block) if locate else at
                self.marks[mark] = Mark(score, place, lhs, rhs)


def _flat(i: int, x: Any, shape: tuple[int, ...], chunk: int, tiles: dict[int, tuple[Any, Array]]) -> Array:
    if i in tiles and x is tiles[i][0] and len(tiles[i][1]) == chunk * math.prod(shape[1:]):
        return tiles[i][1]
    tiles.pop(i, None)
    array = np.asarray(x, dtype=np.float64 if i < 4 else np.bool_)
    repeats = array.ndim < len(shape) or len(array) < shape[0]
    if array.shape != (wanted := (chunk, *shape[1:]) if repeats else shape):
        array, values = np.empty(wanted, array.dtype), array
        array[...] = values
    flat = array.ravel()
    flat.flags.writeable = False  # one type for numba, whatever the quantity returned
    if repeats:
        tiles[i] = x, flat
    return flat


def _unravel(index: int, shape: tuple[int, ...]) -> list[int]:
    return [*_unravel(index // shape[-1], shape[:-1]), index % shape[-1]] if shape else []


@inline
def _part(moves: int, start: int, count: int) -> slice:
    return slice(start * (moves & 1), start * (moves & 1) + count)


@kernel
def _chunk(c: _Checks, moving: int, start: int, count: int) -> _Checks:
    """Bit i of `moving` says that operand i differs between rows."""
    return _Checks(
        c.lhs[_part(moving, start, count)],
        c.rhs[_part(moving >> 1, start, count)],
        c.trivial[_part(moving >> 2, start, count)],
        c.size[_part(moving >> 3, start, count)],
        c.applies[_part(moving >> 4, start, count)],
        c.may_be_live[_part(moving >> 5, start, count)],
        c.identity,
        c.rtol,
    )


@inline
def _judge(c: _Checks, i: int) -> tuple[bool, bool, float, float]:
    """Whether check i is live and whether it fails, its slack, and its ratio or -1. NaN fails."""
    a, b, rounding = c.lhs[i], c.rhs[i], c.rtol * c.size[i]
    slack = -abs(b - a) if c.identity else b - a
    fails = c.applies[i] & (a != b) & (not slack > -c.rtol * (abs(a) + abs(b)) - rounding)
    live = c.applies[i] & c.may_be_live[i] & (b < c.trivial[i])
    slack = slack if slack == slack else 0.0 if a == b else -np.inf
    ratio = a / b
    return live, fails, slack, ratio if live & (b > rounding) & (ratio >= 0) & (not c.identity) else -1.0


@kernel
def _screen(c: _Checks, masked: bool, least: float, top: float) -> tuple[int, int, float, bool]:
    """A chunk's checks, live checks and summed slack, and whether any may fail or set a record."""
    checks, lives, total, notable = 0, 0, 0.0, 0
    for i in range(len(c.lhs)):
        a, b = c.lhs[i], c.rhs[i]
        applies, may_be_live = (c.applies[i], c.may_be_live[i]) if masked else (True, True)
        slack = -abs(b - a) if c.identity else b - a
        live = applies & may_be_live & (b < c.trivial[i])
        checks, lives, total = checks + applies, lives + live, total + (slack if live else 0.0)
        notable += (applies & (not slack >= -c.rtol * c.size[i])) | (live & ((slack < least) | (a > top * b)))
    return checks, lives, total, notable > 0


@kernel
def _extremes(c: _Checks) -> tuple[int, float, float, float]:
    """A chunk's violations, its least live slack, its top ratio and the slack of its worst violation."""
    failures, least, top, worst = 0, np.inf, -1.0, np.inf
    for i in range(len(c.lhs)):
        live, fails, slack, ratio = _judge(c, i)
        failures += fails
        least, top, worst = (
            min(least, slack if live else np.inf),
            max(top, ratio),
            min(worst, slack if fails else np.inf),
        )
    return failures, least, top, worst


@kernel
def _find(c: _Checks, what: int, row: int, columns: int, entry: Floats) -> None:
    """Note in `entry` the first check of a chunk, which starts at `row`, that is the most of `what`."""
    best, found = np.inf, -1
    for i in range(len(c.lhs)):
        live, fails, slack, ratio = _judge(c, i)
        counts = fails if what in (FIRST, WORST) else c.applies[i] if what == _ANY else live
        score = -ratio if what == TOP_RATIO else 0.0 if what in (FIRST, _ANY_LIVE) else slack
        if counts and (score < best or found < 0):
            best, found = score, i
    _, _, slack, ratio = _judge(c, found)
    entry[SCORE] = ratio if what == TOP_RATIO else np.inf if what == _ANY else slack
    entry[ROW], entry[COLUMN] = row + found // columns, found % columns
    entry[LHS], entry[RHS] = c.lhs[found], c.rhs[found]


@inline
def _sample(c: _Checks, seen: int, lives: int, histogram: Ints) -> None:
    stride = 1 if lives < _SAMPLED_FROM else _STRIDE
    for i in range(-seen % stride, len(c.lhs), stride):
        live, fails, slack, _ = _judge(c, i)
        if live:
            power = int(np.float64(slack).view(np.int64) >> 52) - 1023 - LOWEST_POWER
            tight = slack <= c.rtol * c.size[i] or power < 0
            histogram[NEGATIVE if fails else ZERO if tight else min(2 + power, BINS - 1)] += stride


@kernel
def _scan(
    lhs: Floats,
    rhs: Floats,
    trivial: Floats,
    size: Floats,
    applies: Bools,
    may_be_live: Bools,
    identity: bool,
    rtol: float,
    moving: int,
    masked: bool,
    first: int,
    rows: int,
    columns: int,
    chunk: int,
    ends: Ints,
    counts: Ints,
    marks: Floats,
    curve: Floats,
    histogram: Ints,
    slack_sum: Floats,
) -> int:
    """Judge each check and update the tally. Bit i of the result says that `marks[i]` has changed."""
    every = _Checks(lhs, rhs, trivial, size, applies, may_be_live, identity, rtol)
    changed, stretch, row, end = 0, 0, first, first + rows
    while row < end:
        while stretch < len(ends) - 1 and row >= ends[stretch]:
            stretch += 1
        stop = end if stretch == len(ends) - 1 else min(end, ends[stretch])
        entry = curve[stretch]
        tightest = steepest = worst = -1  # the first rows of the chunks that hold new extremes
        # Slack often moves one way, so the last chunk is measured first: few others will then beat it.
        last = stop - 1 - (stop - 1 - row) % chunk
        at_last = _extremes(_chunk(every, moving, (last - first) * columns, (stop - last) * columns))
        while row < stop:
            c = _chunk(every, moving, (row - first) * columns, min(chunk, stop - row) * columns)
            to_beat = np.nan if identity else max(marks[TOP_RATIO, SCORE], at_last[2], 0.0)
            checks, lives, total, notable = _screen(c, masked, min(entry[SCORE], at_last[1]), to_beat)
            failures, least, top, lowest = at_last if row == last else _extremes(c) if notable else _NOTHING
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
            if least < entry[SCORE]:
                entry[SCORE], tightest = least, row
            if top > marks[TOP_RATIO, SCORE]:
                marks[TOP_RATIO, SCORE], steepest = top, row
            _sample(c, row * columns, counts[LIVE] + lives, histogram)
            counts[CHECKS] += checks
            counts[LIVE] += lives
            counts[VIOLATIONS] += failures
            counts[FAILED_ROWS] += failures > 0
            entry[STRETCH_CHECKS] += checks
            entry[STRETCH_LIVE] += lives
            slack_sum[0] += total
            row = min(row + chunk, stop)
        for what, start in ((LEAST_SLACK, tightest), (TOP_RATIO, steepest), (WORST, worst)):
            if start >= 0:
                c = _chunk(every, moving, (start - first) * columns, min(chunk, stop - start) * columns)
                _find(c, what, start, columns, entry if what == LEAST_SLACK else marks[what])
                changed |= (what != LEAST_SLACK) << what
        if entry[SCORE] < marks[LEAST_SLACK, SCORE]:
            for column in range(marks.shape[1]):
                marks[LEAST_SLACK, column] = entry[column]
            changed |= 1 << LEAST_SLACK
    counts[ROWS] += rows
    return changed
