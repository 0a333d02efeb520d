"""Instances on which a bad explorer shows. Each has many runs, since these agents are random."""

from verify import Batch


def _runs(scale: int, longest: int) -> list[Batch]:
    """The bandits alone are enough for the gate, for an agent that supports nothing else."""
    return [
        Batch("bandit:A=3,gap=0.4", 400 * scale, 24),  # too little exploring locks in the wrong arm
        Batch("bandit:A=8,gap=0.5", 300 * scale, 16),  # too much costs most where arms are many
        Batch("chain:H=4,A=2", 200 * scale, 16),  # dithering seldom reaches the end
        Batch("riverswim:S=3,H=5", 200 * scale, 16),  # a small sure reward hides a large one
        Batch("gamble:H=4", 200 * scale, 8),  # one unlucky draw hides the better action
        Batch("random:S=3,A=3,H=2", 200 * scale, 8),
        Batch("bandit:A=3,gap=0.3", longest),  # for faults that come late
    ]


RUNS = {"quick": _runs(1, 8_000), "standard": _runs(3, 40_000), "deep": _runs(50, 1_000_000)}
COMPILED_RUNS = {"quick": _runs(2, 20_000), "standard": _runs(10, 200_000), "deep": _runs(200, 10_000_000)}
