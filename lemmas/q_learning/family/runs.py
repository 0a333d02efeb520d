"""The instances of Q-learning. Its bounds become live soonest at S = A = H = 2."""

from verify import Batch

_SHORT = [
    Batch("random:S=1,A=3,H=2", 300),
    Batch("random:S=3,A=1,H=4", 300),
    Batch("random:S=4,A=2,H=1", 300),
    Batch("gamble:H=12", 300, 2),  # a long horizon needs the largest constant in the bonus
    Batch("chain:H=4,A=3", 500),
    Batch("riverswim:S=4,H=6", 500),
    Batch("sparse:S=7,A=3,H=4", 500),
]
# Every visit goes to one cell, which is the worst case of the counting bound.
_ONE_CELL = Batch("flat:S=1,A=1,H=1", 50_000)
# One action pays 1 and the other nothing, which brings the regret near to its bounds.
_COSTLY = Batch("flat:S=1,A=2,H=1,low=0", 50, 12)

# A gamble is a fair coin between the best and the worst value, so its noise is as large as any.
RUNS = {
    "quick": [*_SHORT, Batch("gamble:H=2", 800, 12), Batch("random:S=2,A=2,H=2", 8_000)],
    "standard": [
        *_SHORT,
        Batch("gamble:H=2", 2_000, 16),
        Batch("random:S=3,A=2,H=3", 15_000),
        Batch("random:S=2,A=2,H=2", 10_000, 4),
        Batch("random:S=2,A=3,H=2", 50_000),
    ],
    "deep": [
        *_SHORT,
        Batch("gamble:H=3", 30_000, 12),
        Batch("random:S=2,A=3,H=2", 40_000, 24),
        Batch("random:S=5,A=2,H=5", 500_000),
        Batch("random:S=2,A=2,H=2", 2_000_000),
    ],
}

COMPILED_RUNS = {
    "quick": [
        *_SHORT,
        _COSTLY,
        _ONE_CELL,
        Batch("gamble:H=2", 5_000, 16),
        Batch("random:S=2,A=2,H=2", 20_000, 2),
    ],
    "standard": [
        *_SHORT,
        _COSTLY,
        _ONE_CELL,
        Batch("gamble:H=2", 10_000, 16),
        Batch("random:S=2,A=2,H=2", 50_000, 4),
        Batch("random:S=3,A=2,H=3", 100_000),
        Batch("riverswim:S=3,H=4", 30_000),
    ],
    "deep": [
        *_SHORT,
        _COSTLY,
        _ONE_CELL,
        Batch("gamble:H=3", 300_000, 16),
        Batch("random:S=2,A=2,H=2", 5_000_000, 4),
        Batch("random:S=3,A=2,H=3", 2_000_000, 4),
        Batch("random:S=5,A=2,H=5", 2_000_000),
        Batch("riverswim:S=4,H=6", 1_000_000),
    ],
}
