"""Holds the product against the independent judge on many statements: python tests/sweep_statements.py 100000

It prints each disagreement and, after each round, the counts so far. It exits with 1 on a disagreement.
"""

import argparse
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from judge.comparison import compare, smallest
from judge.domains import INPUTS, RUNS, SAMPLES
from judge.statements import generate

SHARES = ((INPUTS, 0.89), (RUNS, 0.1), (SAMPLES, 0.01))  # the dearer a statement, the fewer
ROUND = 2000  # statements that are held at once
SHRUNK = 10


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("statements", type=int)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    counts, distinct, wrong = {domain.name: Counter() for domain, _ in SHARES}, set(), 0
    with tempfile.TemporaryDirectory() as folder:
        for done in range(0, options.statements, ROUND):
            size, seed = min(ROUND, options.statements - done), options.seed * 10**9 + done
            for domain, share in SHARES:
                statements = generate(domain, max(1, round(size * share)), seed)
                distinct |= {hash((domain.name, x)) for x in statements}
                for found in compare(domain, statements, Path(folder), seed):
                    counts[domain.name].update(_counts(found))
                    if found.disagreements:
                        wrong += 1
                        print(smallest(found) if wrong <= SHRUNK else found, flush=True)
            for name, count in counts.items():
                print(f"{name}: " + ", ".join(f"{n:,} {what}" for what, n in count.most_common()))
            seconds = time.process_time()
            print(
                f"{len(distinct):,} distinct, {wrong:,} disagreements, {seconds:.0f} s of CPU time",
                flush=True,
            )
    return int(wrong > 0)


def _counts(found):
    return {
        "statements": 1,
        found.verdict: 1,
        "with one right verdict": int(len(found.expected.verdicts) == 1),
        "checks": len(found.expected.checks),
    }


if __name__ == "__main__":
    sys.exit(main())
