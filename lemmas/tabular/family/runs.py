"""The instances of UCBVI."""

from verify import Batch

_DEGENERATE = [
    Batch("random:S=1,A=3,H=2", 300),
    Batch("random:S=3,A=1,H=4", 300),
    Batch("random:S=4,A=2,H=1", 300),
    Batch("flat:S=1,A=2,H=2", 300, 2),
]
# Each isolates one difficulty: a long horizon, one unlucky draw, a reward that only a plan reaches.
_SHORT = [
    *_DEGENERATE,
    Batch("gamble:H=20", 300, 16),
    Batch("gamble:H=6,A=3,p=0.3", 300, 4),
    Batch("chain:H=4,A=3", 500),
    Batch("riverswim:S=4,H=6", 500),
    Batch("sparse:S=7,A=3,H=4", 500),
    Batch("deterministic:S=4,A=2,H=3", 500),
    Batch("random:S=5,A=2,H=4", 500, 2),
]
# With no other action to fall back on, a bonus that is too small shows within a few episodes.
_BARE_GAMBLE = Batch("gamble:H=20,A=1", 80, 12)
# The worst policy loses all of H, so bounds on the regret are live sooner than on a random MDP.
_COSTLY = "flat:S=2,A=2,H=2,low=0"

# The smallest sizes become live first, and the longest run is for faults that come late.
RUNS = {
    "quick": [
        *_SHORT,
        _BARE_GAMBLE,
        Batch("gamble:H=2,A=1,p=0.1", 500),  # one state's value leaves its cap, and the others' do not
        Batch("gamble:H=2", 800, 12),
        Batch("gamble:H=2,p=0.3", 4_000),  # the start leaves its cap even under twice the printed bonus
        Batch("random:S=2,A=2,H=2", 3_000, 3),
        Batch("deterministic:S=2,A=2,H=2", 5_000),
        Batch("gamble:H=3,A=1,p=0.1", 2_600),  # a cell far below its cap is visited thousands of times
    ],
    "standard": [
        *_SHORT,
        _BARE_GAMBLE,
        Batch("gamble:H=2", 2_000, 16),
        Batch("random:S=2,A=3,H=2", 4_000, 12),
        Batch("random:S=3,A=2,H=3", 15_000),
        Batch("riverswim:S=2,H=3", 10_000),
        Batch("random:S=2,A=2,H=2", 100_000),
    ],
    "deep": [
        *_SHORT,
        _BARE_GAMBLE,
        Batch("gamble:H=3", 30_000, 12),
        Batch("random:S=2,A=3,H=2", 40_000, 24),
        Batch("random:S=3,A=2,H=3", 500_000, 2),
        Batch("random:S=5,A=2,H=5", 500_000),
        Batch("random:S=2,A=2,H=2", 3_000_000),
    ],
}

COMPILED_RUNS = {
    "quick": [
        *_SHORT,
        Batch("random:S=2,A=3,H=2", 40_000, 6),
        Batch("random:S=3,A=2,H=4", 100_000),
        Batch("gamble:H=3", 100_000),
        Batch(_COSTLY, 20_000),
    ],
    "standard": [
        *_SHORT,
        Batch("random:S=2,A=3,H=2", 40_000, 12),
        Batch("random:S=2,A=2,H=2", 5_000_000),
        Batch("random:S=3,A=2,H=3", 2_500_000),
        Batch("random:S=5,A=2,H=5", 1_000_000),
        Batch("sparse:S=6,A=3,H=4", 300_000),
        Batch("deterministic:S=4,A=2,H=3", 100_000, 2),
        Batch("chain:H=4,A=3", 200_000),
        Batch("riverswim:S=3,H=4", 300_000),
        Batch("gamble:H=3", 100_000, 4),
        Batch(_COSTLY, 400_000),
    ],
    "deep": [
        *_SHORT,
        Batch("random:S=2,A=3,H=2", 10_000_000, 12),
        Batch("random:S=2,A=2,H=2", 20_000_000, 15),
        Batch("random:S=3,A=2,H=3", 10_000_000, 4),
        Batch("random:S=5,A=2,H=5", 25_000_000, 2),
        Batch("random:S=10,A=3,H=8", 1_000_000),
        Batch("sparse:S=6,A=3,H=4", 3_000_000),
        Batch("deterministic:S=4,A=2,H=3", 1_000_000, 2),
        Batch("chain:H=6,A=3", 1_000_000),
        Batch("riverswim:S=4,H=6", 3_000_000),
        Batch("gamble:H=3", 3_000_000, 4),
        Batch(_COSTLY, 400_000),
    ],
}
