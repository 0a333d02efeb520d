"""How many trials of a lemma about samples are drawn at once, and when there have been enough."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from verify.base.errors import InputError
from verify.claims.evaluate import evaluate
from verify.claims.inputs import Point
from verify.claims.probe import Probe
from verify.claims.statistics import Count
from verify.claims.terms import Term

_BATCHES = {False: 10, True: 50}  # at most, by whether a trial has failed
_BEYOND_DOUBT = 1e-12  # a p-value that rejects, however many claims share the false alarms


class Effort(NamedTuple):
    draws: int
    fewest: int  # trials
    most: int

    def trials(self, size: int) -> int:
        return min(max(self.draws // size, self.fewest), self.most)


PILOT, BRIEF, FRESH = Effort(100_000, 100, 2000), Effort(500_000, 500, 10_000), Effort(4_000_000, 400, 40_000)


def trial_size(probe: Probe, point: Point) -> int:
    """The numbers in one trial: its draws, or as many as the largest input has."""
    drawn = 0
    with suppress(InputError, ValueError):  # reading the point says what is wrong, or skips it
        drawn = sum(_draws(sample, probe, point) for sample in probe.samples)
    return max(1, drawn, *map(np.size, point.values()))


def _draws(sample: Term, probe: Probe, point: Point) -> int:
    length = getattr(sample, "length", None)
    if sample.axes == ("trial", "episode") and length in point:
        return int(point[length])
    one_trial = probe.block(point) | {"rng": np.random.default_rng(0), "trials": 1}
    return int(np.size(evaluate(sample, one_trial, probe.library)))


def wants_more(count: Count, batches: int) -> bool:
    return batches < _BATCHES[count.failures > 0] and not count.settled and count.p_value > _BEYOND_DOUBT
