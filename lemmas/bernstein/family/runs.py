"""The instances of UCBVI with a variance bonus.

The variance term passes its floor only once N is above 2 L (R / sd)^2. That is soonest on a gamble, whose
next value is a coin between the best and the worst.
"""

import numpy as np

from verify import Batch, InputError, Instance
from verify.instances import from_arrays


def gauntlet(
    rng: np.random.Generator, *, H: int = 4, A: int = 2, best: float = 0.8, stationary: bool = False
) -> Instance:
    """State 0 pays 1 and state 1 nothing, for ever. So each stage risks all that is left.

    The actions stay in state 0 with chances that rise from 1/2 to `best`.
    """
    if not (A >= 1 and 0 <= best <= 1):
        raise InputError(f"A is {A} and best is {best}. Make A at least 1, and best a probability.")
    stay = np.array([np.linspace(0.5, best, A), np.zeros(A)])
    P, r = np.stack([stay, 1 - stay], axis=2), np.array([np.ones(A), np.zeros(A)])
    return from_arrays(P, r, H=H, layout="SAS", start=0)


_DEGENERATE = [
    Batch("random:S=1,A=3,H=2", 300),
    Batch("random:S=3,A=1,H=4", 600),
    Batch("random:S=4,A=2,H=1", 50),
]
_SHORT = [
    *_DEGENERATE,
    Batch("gamble:H=4,A=3,p=0.3", 600),
    Batch("gauntlet:H=3,A=2", 1_000),
    Batch("gauntlet:H=6,A=2,best=1", 100),
    Batch("chain:H=3,A=3", 500),
    Batch("sparse:S=5,A=3,H=3", 600),
    Batch("riverswim:S=2,H=4", 1_200),
]
# Every visit goes to one cell, which is the worst case of the counting bound.
_ONE_CELL = Batch("flat:S=1,A=1,H=1", 2_000)
# The worst policy loses all of H, so the bounds on the regret are live soonest.
_COSTLY = "flat:S=2,A=2,H=2,low=0"

RUNS = {
    "quick": [Batch("gamble:H=2", 300, 10), *_SHORT, Batch("random:S=3,A=2,H=2", 2_000)],
    "standard": [
        Batch("gamble:H=2", 1_000, 16),
        *_SHORT,
        Batch("gamble:H=12", 600, 2),
        Batch("random:S=3,A=2,H=3", 10_000),
        Batch("random:S=2,A=2,H=2", 10_000, 4),
    ],
    "deep": [
        Batch("gamble:H=3", 30_000, 12),
        *_SHORT,
        Batch("random:S=2,A=3,H=2", 40_000, 12),
        Batch("random:S=5,A=2,H=5", 200_000),
        Batch(_COSTLY, 500_000),
    ],
}

COMPILED_RUNS = {
    "quick": [
        Batch("gamble:H=2", 2_000, 12),
        *_SHORT,
        _ONE_CELL,
        Batch("random:S=3,A=2,H=3", 10_000),
        Batch(_COSTLY, 10_000),
    ],
    "standard": [
        Batch("gamble:H=2", 5_000, 16),
        *_SHORT,
        _ONE_CELL,
        Batch("gamble:H=12", 2_000, 2),
        Batch("random:S=3,A=2,H=3", 20_000, 4),
        Batch("riverswim:S=3,H=4", 20_000),
        Batch(_COSTLY, 200_000),
    ],
    "deep": [
        Batch("gamble:H=3", 300_000, 16),
        *_SHORT,
        _ONE_CELL,
        Batch("random:S=2,A=2,H=2", 5_000_000, 4),
        Batch("random:S=3,A=2,H=3", 2_000_000, 4),
        Batch("random:S=5,A=2,H=5", 4_000_000),
        Batch("riverswim:S=4,H=6", 1_000_000),
        Batch(_COSTLY, 1_000_000),
    ],
}
