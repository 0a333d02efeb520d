"""Regret that grew and slack that loosened, judged on the runs that two campaigns have in common."""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from verify.results.baseline import FamilyRuns, Series
from verify.results.paired import Shift, level
from verify.results.records import Finding, LemmaResult, Results

FALSE_ALARM = 0.002  # for all series together, where the change leaves the distribution of each run alone
MARGINS = {"regret": 0.1, "slack": 0.25}  # a run that changes by less is unchanged
FEWEST_RUNS = math.ceil(-math.log2(FALSE_ALARM))


@dataclass(frozen=True)
class Comparison:
    kind: Literal["regret", "slack"]
    subject: str
    binding: bool  # whether it can fail the gate
    shifts: dict[str, Shift]  # on all runs together, and on each batch


def comparisons(
    pairs: Sequence[tuple[FamilyRuns, FamilyRuns]], results: Results, ignored: Collection[str] = ()
) -> Iterator[Comparison]:
    """For each family of the baseline and its partner in `results`. The slack of `ignored` is left out."""
    for old, new in pairs:
        yield Comparison("regret", new.family, True, _shifts(old, old.regret, new, new.regret, "regret"))
        for id, series in new.slack.items():
            if id in old.slack and id not in ignored and not results[id].failed:
                shifts = _shifts(old, old.slack[id], new, series, "slack")
                yield Comparison("slack", id, _binding(results[id]), shifts)


def _binding(lemma: LemmaResult) -> bool:
    """Each family's optimism, and users' own lemmas. The slack of any other moves with what the text leaves
    free, such as the model of an unvisited cell, while the agent gets no worse.
    """
    return not lemma.topic or (lemma.role == "guarantee" and lemma.probability is not None)


def _shifts(old: FamilyRuns, before: Series, new: FamilyRuns, after: Series, kind: str) -> dict[str, Shift]:
    earlier, later = old.by_batch(before), new.by_batch(after)
    parts = {batch: (earlier[batch], values) for batch, values in later.items()}
    if len(parts) > 1:
        parts = {"all instances": ([x for batch in later for x in earlier[batch]], after)} | parts
    return {where: Shift.of(*sides, MARGINS[kind]) for where, sides in parts.items()}


def drifts(found: Sequence[Comparison]) -> Iterator[Finding]:
    levels = {
        binding: level([x for m in found if m.binding == binding for x in m.shifts.values()], FALSE_ALARM)
        for binding in (True, False)
    }
    for comparison in sorted(found, key=lambda comparison: not comparison.binding):
        better = {where: shift.reversed() for where, shift in comparison.shifts.items()}
        for worse, shifts in [(True, comparison.shifts), *[(False, better)] * comparison.binding]:
            if risen := {where: x for where, x in shifts.items() if x.rose(levels[comparison.binding])}:
                where = min(risen, key=lambda where: risen[where].p_value)
                yield _finding(comparison, where, risen[where], worse)
                break


def _finding(comparison: Comparison, where: str, shift: Shift, worse: bool) -> Finding:
    before, after = (None if x == math.inf else x for x in shift.medians)
    words = ("higher", "lower") if comparison.kind == "regret" else ("looser", "tighter")
    now, otherwise = words if worse else words[::-1]
    values = " -> ".join("not live" if x is None else f"{x:.3g}" for x in (before, after))
    return Finding(
        kind="improved" if not worse else comparison.kind if comparison.binding else "note",
        subject=comparison.subject,
        message=f"{comparison.kind} is over {MARGINS[comparison.kind]:.0%} {now} in {len(shift.up)} of "
        f"{shift.runs} paired runs and {otherwise} in {len(shift.down)}, on {where} "
        f"(median {values}, p = {shift.p_value:.1g})",
        fails=worse and comparison.binding,
        series=comparison.kind,
        before=before,
        after=after,
    )
