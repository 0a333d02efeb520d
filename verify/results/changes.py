"""What changed since the baseline, for better or worse. None of it fails the gate."""

import math
from collections.abc import Iterator

from verify.results.baseline import FamilyRuns, Series, batch_name
from verify.results.records import Finding, Results

_ROUNDING = 0.02  # two values that were equal may differ by this much once each has three digits


def on_the_same_path(old: FamilyRuns, new: FamilyRuns) -> bool:
    """Whether it took the very same actions in every run."""
    return bool(new.paths) and new.paths.items() <= old.paths.items()


def behaviour(old: FamilyRuns, new: FamilyRuns, results: Results) -> Iterator[Finding]:
    """For runs with the baseline's seed."""
    departures = {
        batch: doubling
        for batch, path in new.paths.items()
        if (doubling := _first_difference(old.paths.get(batch, ""), path)) is not None
    }
    if departures:
        batch = min(departures, key=lambda batch: departures[batch])
        lengths = {batch_name(x.label, x.episodes, x.stationary): x.episodes for x in results.regrets}
        end = 2 ** departures[batch]
        when = f"between episodes {end // 2:,} and {min(end, lengths[batch]):,}"
        message = (
            f"it left the baseline's path {when if end > 1 else 'in its first episode'}, on {batch}. "
            f"Its actions differ in {len(departures)} of {len(new.paths)} batches of runs"
        )
        yield _changed(new, message)
    elif on_the_same_path(old, new) and (moved := _moved(old, new)):
        yield _changed(new, f"its actions are the baseline's, but these moved: {', '.join(moved)}")


def _first_difference(before: str, after: str) -> int | None:
    pairs = enumerate(zip(before.split(), after.split(), strict=False))
    return next((doubling for doubling, (was, now) in pairs if was != now), None)


def _moved(old: FamilyRuns, new: FamilyRuns) -> list[str]:
    def differ(before: Series, after: Series) -> bool:
        earlier = old.by_batch(before)
        return any(
            was is not now if was is None or now is None else not _close(was, now)
            for batch, values in new.by_batch(after).items()
            for was, now in zip(earlier[batch], values, strict=True)
        )

    slack = [id for id, series in new.slack.items() if id in old.slack and differ(old.slack[id], series)]
    moved = ["its regret"] if differ(old.regret, new.regret) else []
    if old.short and new.short and not all(map(_close, old.short.regret, new.short.regret)):
        moved.append("the regret of its short runs")
    if slack:
        moved.append(f"the slack of {slack[0]}" + (f" and {len(slack) - 1} more" if slack[1:] else ""))
    return moved


def _close(a: float, b: float) -> bool:
    return math.isclose(a, b, rel_tol=_ROUNDING, abs_tol=2e-4)


def declarations(old: FamilyRuns, new: FamilyRuns) -> Iterator[Finding]:
    for name in dict.fromkeys([*old.declared, *new.declared]):
        before, after = old.declared.get(name, []), new.declared.get(name, [])
        if before != after:
            was = next((x for x in before if x not in after), before[0] if before else "not declared")
            now = next((x for x in after if x not in before), after[0] if after else "not declared")
            yield _changed(new, f"its `{name}` is {now}, and was {was}")


def _changed(runs: FamilyRuns, message: str) -> Finding:
    return Finding(kind="changed", subject=runs.family, message=message, fails=False)
