"""Measured regret beside its bounds, and beside the rates that the lecture states."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from verify.report import plot
from verify.report.numbers import count, finite, number
from verify.report.plot import Series
from verify.report.svg import Figure
from verify.results.records import Regret, Results

_SHOWN = 3  # curves for each family
_SHORTEST = 1000  # episodes, below which no exponent is given
_LINEAR, _ROOT, _FLAT = 0.9, 0.6, 0.25
_ROUNDING = 1e-9  # regret in an episode


@dataclass(frozen=True)
class Printed:
    """A row of the summary table of Lecture 11."""

    name: str
    latex: str
    text: str
    family: str | None = None
    remark: str = ""


PRINTED = (
    Printed("Random exploration", r"\Omega(A^H)", "Omega(A^H)", remark="A waiting time, not a rate in K."),
    Printed("UCBVI, simple analysis", r"\tilde{O}(H^2 S \sqrt{AK})", "H^2 S sqrt(AK)", "ucbvi"),
    Printed("UCBVI, Bernstein analysis", r"\tilde{O}(H^2 \sqrt{SAK})", "H^2 sqrt(SAK)", "ucbvi"),
    Printed("Lin-UCBVI", r"\tilde{O}(H^2 \sqrt{d^3 K})", "H^2 sqrt(d^3 K)", "lin-ucbvi"),
    Printed("GOLF, by BE dimension", r"\tilde{O}(H \sqrt{d_{\mathrm{BE}} K})", "H sqrt(d_BE K)", "golf"),
    Printed("GOLF, by coverability", r"\tilde{O}(H \sqrt{C_{\mathrm{cov}} K})", "H sqrt(C_cov K)", "golf"),
    Printed(
        "Minimax lower bound",
        r"\Omega(H^{3/2} \sqrt{SAK})",
        "Omega(H^(3/2) sqrt(SAK))",
        remark="About the hardest MDP for each K, so no one run measures it.",
    ),
)


def exponent(grid: Sequence[int], totals: Sequence[float]) -> float | None:
    """The slope on log axes over the last factor of ten in K."""
    points = [(k, total) for k, total in zip(grid, totals, strict=False) if k > 0 and finite(total)]
    earlier = [point for point in points if 9.5 * point[0] <= points[-1][0]]
    if not earlier or earlier[-1][1] <= _ROUNDING * earlier[-1][0] or points[-1][1] <= 0:
        return None
    (k, then), (K, now) = earlier[-1], points[-1]
    return (math.log(now) - math.log(then)) / math.log(K / k)


def has_regret(run: Regret) -> bool:
    return bool(run.mean and run.grid) and run.mean[-1] > _ROUNDING * run.grid[-1]


def reading(run: Regret) -> tuple[float | None, str]:
    """The exponent of K, where the run is long enough to have one, and what it shows."""
    if not has_regret(run):
        return None, "No regret, so no rate."
    slope = exponent(run.grid, run.mean)
    if run.grid[-1] < _SHORTEST or slope is None:
        return None, f"Too short to show a rate: {count(run.grid[-1], 'episode')}."
    if slope > _LINEAR:
        return slope, "Still linear: the run is too short to show a rate, or the agent is not learning."
    if slope > _ROOT:
        return slope, "Slowing, but the run is too short to show the final rate."
    if slope > _FLAT:
        return slope, "Near the square root or below; it may slow further."
    return slope, "Levelled off, as it does on a fixed MDP with a gap."


def chosen(results: Results) -> list[Regret]:
    """The longest runs of each family of algorithms, those with regret first."""
    ranked = sorted((r for r in results.regrets if r.grid), key=lambda r: (not has_regret(r), -r.grid[-1]))
    found = []
    for family in dict.fromkeys(run.family for run in results.regrets):
        own = [run for run in ranked if run.family == family]
        found += own[:1] + [run for run in own[1:_SHOWN] if has_regret(run)]
    return found


def steepest(runs: Sequence[Regret], family: str | None) -> Regret | None:
    """The run of `family` that comes nearest to a worst case."""
    own = [run for run in runs if run.family == family]
    return max(own, key=lambda run: -1 if (slope := reading(run)[0]) is None else slope, default=None)


def figure(run: Regret, results: Results) -> Figure | None:
    """Of the bounds, those of the theorems themselves and not of their sharper forms."""
    if not has_regret(run) or len(run.grid) < 2:
        return None
    apart = {lemma.id for lemma in results.lemmas if lemma.part_of in run.bounds or lemma.erratum}
    bounds = [(id, bound) for id, bound in run.bounds.items() if id not in apart]
    regret = [x if x > _ROUNDING * k else None for k, x in zip(run.grid, run.mean, strict=False)]
    trivial = [run.trivial * k for k in run.grid]
    series = [Series("regret", run.grid, regret, "left")]
    series.append(
        Series(f"trivial: {number(run.trivial)} K".replace(": 1 K", ": K"), run.grid, trivial, "trivial")
    )
    styles = ("right", "third", "fourth")
    series += [Series(id, run.grid, bound, style) for (id, bound), style in zip(bounds, styles, strict=False)]
    title = f"Regret of {run.algorithm} on {run.label}"
    return plot.chart(title, series, "episode", log=(True, True), height=170)
