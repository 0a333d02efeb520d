"""Measures how many mechanical slips in an agent's source the quick profile catches.

    python tests/sweep_mutants.py mutants [FAMILY ...] [--style STYLE] [--most N] [--seed 0]
    python tests/sweep_mutants.py rewrites [FAMILY ...] [--style STYLE] [--seeds 10] [--episodes 100]

It ends with status 1 if an agent misses a target, or if a harmless rewrite raises an alarm.
"""

import argparse
import sys
import time

from mutation.measure import TARGETS, alarms, score, violated
from mutation.rewrites import REWRITES
from mutation.source import CLASSES, STYLES, original


def try_mutants(family, style, given):
    for view in TARGETS:
        if lemma := violated(original(family, style).build(), view, given.seed):
            sys.exit(f"{family}, {style}: the agent itself violates {lemma}, with {view}")
    found = score(family, style, given.most, given.seed)
    counts = {view: found.counts(view) for view in TARGETS}
    print(
        f"{family}, {style}: {found.tried} of {found.total} mutants; {len(found.crashed)} crash, "
        f"{len(found.unchanged)} change nothing, {len(found.free)} make a free choice;",
        "; ".join(f"{view}: {caught} of {of}" for view, (caught, of) in counts.items()),
    )
    for view, changes in found.survived.items():
        for change in changes:
            print(f"    survives with {view}: {change}")
    for change in found.free:
        print(f"    free: {change}")
    return all(caught >= TARGETS[view] * of for view, (caught, of) in counts.items())


def try_rewrites(family, style, given):
    raised = 0
    for rewrite in REWRITES:
        kind = rewrite(original(family, style))
        for seed in range(given.seeds):
            if ids := alarms(kind, seed, given.episodes):
                print(f"    {rewrite.__name__}, seed {seed}: {', '.join(ids)}")
                raised += 1
    print(f"{family}, {style}: {raised} alarms in {len(REWRITES) * given.seeds} campaigns")
    return not raised


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("which", choices=["mutants", "rewrites"])
    parser.add_argument("families", nargs="*", default=list(CLASSES))
    parser.add_argument("--style", choices=STYLES)
    parser.add_argument("--most", type=int)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--episodes", type=int, default=100)
    given, sound = parser.parse_args(), True
    if unknown := set(given.families) - set(CLASSES):
        parser.error(f"there is no agent of {min(unknown)}. Choose from {', '.join(CLASSES)}.")
    attempt = try_mutants if given.which == "mutants" else try_rewrites
    for family in given.families:
        for style in [given.style] if given.style else STYLES:
            sound &= attempt(family, style, given)
            print(f"    {time.process_time():.0f} CPU-seconds so far", flush=True)
    return not sound


if __name__ == "__main__":
    sys.exit(main())
