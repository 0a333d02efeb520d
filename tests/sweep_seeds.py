"""Tries the planted bugs and the legitimate variants on many seeds, under the quick profile.

    python tests/sweep_seeds.py bugs|variants [GLOB ...] [--seeds 10]

A glob picks by `family/Class`. It ends with status 1 if a bug is missed or a variant violates a lemma.
"""

import argparse
import sys
from collections import Counter
from dataclasses import replace
from fnmatch import fnmatch
from functools import cache

from verify.campaign.workers import Workers
from verify.commands import check_family
from verify.commands.run import run
from verify.loading.catalogue import select
from verify.loading.families import families
from verify.loading.subject import Subject
from verify.results.baseline import Baseline
from verify.results.compare import compare
from verify.results.records import Settings

BUGS = [kind for family in families().values() for kind in family.bugs]
VARIANTS = [kind for family in families().values() for kind in family.variants]


def named(kind):
    return f"{kind.family}/{kind.__name__}"


def quick_run(algorithm, **settings):
    subject = Subject.of(algorithm)
    chosen = Settings(algorithm=subject.name, profile="quick", **settings)
    return run(chosen, subject=subject, workers=Workers(1), explore=False)


def cause(kind, seed):
    subject = Subject.of(kind)
    return check_family.cause(subject, select([]), Settings(profile="quick", seed=seed))


@cache
def baseline(family, fast, seed):
    return Baseline.of(quick_run(replace(Subject.of(family), as_plain=not fast), seed=seed))


def gated(kind, seed):
    """The kinds of finding on which the gate fails a variant, against the built-in."""
    gate = compare(baseline(kind.family, Subject.of(kind).fast, seed), quick_run(kind, seed=seed), "")
    return "+".join(sorted({finding.kind for finding in gate.findings if finding.fails})) or "passed"


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("which", choices=["bugs", "variants"])
    parser.add_argument("globs", nargs="*", default=["*"])
    parser.add_argument("--seeds", type=int, default=10)
    given, sound = parser.parse_args(), True
    kinds, attempt = (BUGS, cause) if given.which == "bugs" else (VARIANTS, gated)
    for kind in kinds:
        if any(fnmatch(named(kind), glob) for glob in given.globs):
            seen = Counter(attempt(kind, seed) or "MISSED" for seed in range(given.seeds))
            sound &= not any(x == "MISSED" or "violation" in x.split("+") for x in seen)
            print(named(kind), dict(seen), flush=True)
    return not sound


if __name__ == "__main__":
    sys.exit(main())
