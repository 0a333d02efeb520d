"""What the manual says a result must be, given its checks.

Where rounding leaves the product a choice, this gives a range.
"""

import math
import sys
from typing import NamedTuple

from judge.checks import NO, OPEN, YES, Maybe, checks_at, maybe, relations, some
from judge.domains import CONSTANTS
from judge.terms import value

FALSE_ALARMS = 1e-6


def leading_factor(x):
    """The product of the numbers that multiply a side."""
    if all(part.args or part.literal is not None or part.name in ("e", "pi") for part in x.walk()):
        return value(x, CONSTANTS).item().near
    if x.name == "*":
        return leading_factor(x.args[0]) * leading_factor(x.args[1])
    return leading_factor(x.args[0]) if x.name == "/" else 1.0


def tail(failed, runs, rate):
    """The chance of `failed` failures or more, or 1/2 where that is more."""
    if failed <= runs * rate:
        return 0.5
    ways = math.lgamma(runs + 1) - math.lgamma(failed + 1) - math.lgamma(runs - failed + 1)
    found, mass = 0.0, math.exp(ways + failed * math.log(rate) + (runs - failed) * math.log1p(-rate))
    while mass > 1e-12 * found and failed <= runs:
        found += mass
        mass *= (runs - failed) / (failed + 1) * rate / (1 - rate)
        failed += 1
    return found


class Range(NamedTuple):
    """A figure lies from `low` to `high`, and may be None only if it is `optional`."""

    low: float
    high: float
    optional: bool = False

    def admits(self, x):
        if x is None:
            return self.optional
        return self.low <= x <= self.high or (self.low, self.high) == ANY


ANY = (-math.inf, math.inf)


def least(candidates):
    """Of pairs: whether it counts, and the interval in which it lies."""
    candidates = list(candidates)
    low = min((low for counts, (low, _) in candidates if counts.possibly), default=math.inf)
    sure = [high for counts, (_, high) in candidates if counts.surely]
    if not any(counts.possibly for counts, _ in candidates):
        return Range(math.inf, -math.inf, True)
    return Range(low, min(sure, default=math.inf), not sure)


def largest(candidates):
    found = least((counts, (-high, -low)) for counts, (low, high) in candidates)
    return Range(-found.high, -found.low, found.optional)


def slack_of(check, counts, kind):
    a, b = check.left, check.right
    if check.tolerance == math.inf or math.isnan(slack := b.near - a.near):
        return counts & OPEN, ANY
    slack = -abs(slack) if kind == "==" else slack
    room = check.tolerance + sys.float_info.min
    return counts & (OPEN if slack == math.inf else YES), (slack - room, slack + room)


def ratio_of(check, counts):
    """Where both sides are non-negative. One whose right side may be 0 is left open."""
    a, b = check.left, check.right
    if check.tolerance == math.inf or a.undefined or b.undefined:
        return counts & OPEN, ANY
    if a.near < -check.tolerance or b.near < -check.tolerance:
        return NO, ANY
    if not (a.finite and b.finite) or b.near <= 2 * check.tolerance:
        return counts & OPEN, ANY
    ratio, room = a.near / b.near, 2 * check.tolerance / b.near
    return counts & (YES if a.near >= 4 * a.error else OPEN), (
        ratio - room * (1 + ratio),
        ratio + room * (1 + ratio),
    )


def count(pairs):
    pairs = list(pairs)
    return Range(sum(n for n, x in pairs if x.surely), sum(n for n, x in pairs if x.possibly))


class Expected:
    """`verdicts` holds those that are right, and `figures` gives a Range for each field of a result."""

    def __init__(self, statement, points, settled):
        self.statement, self.relations, self.checks, self.met = statement, relations(statement), [], []
        self.settled = settled
        self.sizes = {}  # of each point, run or kind of trial
        for number, point in enumerate(points):
            conditions = [x for condition in statement.assumes for x in value(condition, point).flat]
            met = ~some(~maybe(x) for x in conditions)
            self.met.append(met)
            self.sizes |= {(number, i): (n, met) for i, n in enumerate(point.get("weights", [1]))}
            for check in checks_at(statement, point, number, settled) if met.possibly else ():
                check.applies &= met
                self.checks.append(check)
        self.first = [x for x in self.checks if x.relation == 0]
        failed = dict.fromkeys(self.sizes, NO)
        for check in self.checks:
            for run in check.runs:
                failed[run] |= check.fails
        self.runs = count(self.sizes.values())
        self.failed_runs = count((self.sizes[run][0], x) for run, x in failed.items())
        self.refuted = self._refuted()
        self.verdicts = self._verdicts()

    def _refuted(self):
        if self.statement.fails_at_most is None:
            return some(x.fails for x in self.checks)
        on_events = some(x.fails & x.on_events for x in self.checks) if self.statement.given else NO
        rate = self.statement.proven_at_most or self.statement.fails_at_most
        surely = tail(self.failed_runs.low, self.runs.high, rate) < FALSE_ALARMS * 1e-5
        return on_events | Maybe(
            surely,
            tail(self.failed_runs.high, max(self.runs.low, self.failed_runs.high), rate) <= FALSE_ALARMS,
        )

    def _verdicts(self):
        if self.refuted.surely:
            return {"violated"}
        found, met = {"violated"} if self.refuted.possibly else set(), some(self.met)
        if not met.surely:  # inputs of which none meets the conditions are vacuous
            found.add("vacuous" if self.statement.examples else "skipped")
            found.add("skipped")
        if not met.possibly:
            return found
        live = some(x.applies & x.live for x in self.first)
        if not live.surely:
            found.add("vacuous")
        if any(x.applies.possibly and (x.doubtful or not x.applies.surely) for x in self.checks):
            found.add("inconclusive")
        if any(x.event_in_doubt or (x.lost_in_rounding and not self.settled) for x in self.checks):
            found.add("inconclusive")
        if live.possibly:
            found |= self._unrefuted()
        return found

    def _unrefuted(self):
        """A probability claim is held if the 95% upper bound on its rate is below twice the allowance."""
        allowed, runs = self.statement.fails_at_most, self.runs.high
        if allowed is None:
            return {"held"}
        rate = self.statement.proven_at_most or allowed
        if self.failed_runs.low > runs * 2 * allowed:
            return {"inconclusive"}
        if self.failed_runs.high == 0 and runs >= 1000:  # enough to have rejected it
            return {"held"}
        if self.failed_runs.high <= runs * rate and runs * rate >= 30:
            return {"held"}
        return {"held", "inconclusive"}

    def figures(self, violated):
        kinds = [x.kind for x in self.relations]
        shown = [(x, x.applies & x.live) for x in self.first]
        figures = {
            "checks": count((x.weight, x.applies) for x in self.first),
            "live_checks": count((x.weight, live) for x, live in shown),
            "violations": count((x.weight, x.fails) for x in self.checks),
            "runs": self.runs,
            "failed_runs": self.failed_runs,
        }
        failing = [(x, x.fails if violated else x.fails & OPEN) for x in self.checks if x.false.possibly]
        figures["min_slack"] = least(slack_of(x, counts, kinds[x.relation]) for x, counts in shown + failing)
        figures["max_ratio"] = largest(
            ratio_of(x, counts) for x, counts in shown + failing if kinds[x.relation] != "=="
        )
        if (violated or failing) and figures["max_ratio"].low < 1 + 1e-9:  # it would read as a pass
            figures["max_ratio"] = figures["max_ratio"]._replace(optional=True)
        factor = self.statement.constant or leading_factor(self.relations[0].right)
        if 0 < factor < math.inf:
            figures["best_constant"] = self._best_constant(factor)
        return figures

    def _best_constant(self, factor):
        """With it the same data must pass, so there is none if a check fails whatever the factor."""
        bounded = [x for x in self.checks if self.relations[x.relation].gives_constant]
        if any(
            x.fails.surely and x.left.near > x.tolerance and x.right.near <= 0 == x.right.error
            for x in bounded
        ):
            return Range(math.inf, math.inf, True)
        hopeless = any(
            x.fails.possibly and not (x.right.near > x.tolerance and x.left.finite) for x in bounded
        )
        best = largest(ratio_of(x, x.applies) for x in bounded)
        return Range(
            best.low * factor * (1 - 1e-9), best.high * factor * (1 + 1e-9), best.optional or hopeless
        )

    def disagreements(self, result):
        """With the product's result, in words, by field."""
        if result.verdict not in self.verdicts:
            return {
                "verdict": f"{result.verdict} ({result.reason}), not {' or '.join(sorted(self.verdicts))}"
            }
        figures = self.figures(result.verdict == "violated")
        return {
            name: f"{getattr(result, name)}, not {expected}"
            for name, expected in figures.items()
            if not expected.admits(getattr(result, name))
        }
