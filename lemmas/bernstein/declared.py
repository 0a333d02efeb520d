"""What a formula for the bonus implies before any run."""

from typing import Any

import numpy as np

from verify import quantity
from verify.quantities import A, S
from verify.quantities.layers import Declarations, bonus_in, count_grid, power_of_growth
from verify.quantities.rewards import learned

from .notation import R, cap, needed

_VARYING = ("variance_hat", "r_hat", "r", "R", "value_cap", "N", "k", "h")
# Along two axes before those of the grid: the standard deviation in units of R, and the mean reward.
_DEVIATIONS = np.append(0, np.geomspace(1e-3, 1 / 2, 12))[:, None, None, None, None]
_REWARDS = np.linspace(0, 1, 5)[:, None, None, None]
_HIGHEST, _HALVINGS = 128.0, 14  # of the search for a logarithm

in_variances = bonus_in(*_VARYING)


@quantity(r"\gamma", nature="drawn")
def growth(declarations: Declarations) -> float:
    """The power of H by which the leading term of the bonus outgrows (1 + sd) / sqrt(N), or 0."""

    def leading_factor(n: float) -> Any:
        """At so many visits that no other term is left. H is a root of n, so that N stays a float."""
        H = n ** (1 / 4)
        N, sd = H**10, np.array([1, H])
        at = {"H": H, "R": H, "value_cap": H, "h": 0, "N": N, "k": N, "K": N, "r_hat": 1, "r": 1}
        return declarations.bonus_at(variance_hat=sd**2, **at) * np.sqrt(N) / sd

    return 4 * power_of_growth(leading_factor)


@quantity(r"\delta_b")
def risk(
    declarations: Declarations,
    grid: Any = count_grid,
    events: Any = (2 + learned) * S * A,
    R: Any = R,
    cap: Any = cap,
) -> float:
    """What a declared bonus owes: each event of a cell and count costs exp(-l), for the largest logarithm l
    in place of L at which the bonus is large enough, whatever the variance and the mean reward.

    It is 0 for the printed bonus and for one that is not `in_variances`, which are held to their delta.
    """
    if not (declarations.declared and declarations.follows_from(*_VARYING)):
        return 0.0
    R, cap = np.reshape(R, (-1, 1, 1)), np.reshape(cap, (-1, 1, 1))
    variances = (_DEVIATIONS * np.minimum(R, np.finfo(np.float32).max)) ** 2
    cell = {"variance_hat": variances, "r_hat": _REWARDS, "r": _REWARDS, "R": R, "value_cap": cap}
    b = grid.least_bonus(declarations, grid.episodes(), **cell).min(axis=-1, keepdims=True)
    level, step = np.zeros((len(grid.h), len(grid.first), 1)), _HIGHEST / 2
    for _ in range(_HALVINGS):
        enough = declarations.at(needed, x=(level + step) / grid.first, **cell) <= b
        level, step = level + step * enough.all(axis=(0, 1)), step / 2
    return float(events * grid.total(np.exp(-level[..., 0])))
