"""What a formula for the bonus implies before any run, read as a multiple of the width."""

from typing import Any

import numpy as np

from verify import Instance, intermediate, quantity
from verify.quantities import K, k
from verify.quantities.layers import Declarations, bonus_in, power_of_growth
from verify.typing import Floats

from .notation import X, bias, models, most_gain, ridge

_POINTS = 33  # along each of the round, the determinant and the width
_most_gain = most_gain(k)
_VARYING = ("width", "Gamma", "k")

in_widths = bonus_in(*_VARYING)


def _multiple(declarations: Declarations, width: Any, **others: Any) -> Floats:
    return np.asarray(declarations.bonus_at(width=width, **others) / width)


@intermediate
def _reach(
    declarations: Declarations, instance: Instance, K: Any = K, X: Any = X, ridge: Any = ridge
) -> dict[str, Floats] | None:
    """A grid over all that a run can put into the formula, or None if it reads something else."""
    if not declarations.follows_from(*_VARYING):
        return None
    norms = np.linalg.norm(np.asarray(instance.features), axis=2)
    shortest, longest = (norms[norms > 0].min(), X) if X > 0 else (1.0, 1.0)
    rounds = np.geomspace(1, K, _POINTS)[:, None, None] - 1
    return {
        "k": rounds,
        "Gamma": declarations.at(_most_gain, k=rounds) * np.linspace(0, 1, _POINTS)[:, None],
        "width": np.geomspace(shortest / np.sqrt(ridge + K * X**2), longest / np.sqrt(ridge), _POINTS),
    }


@quantity(r"\bar\alpha")
def alpha_bar(declarations: Declarations, reach: Any = _reach) -> float:
    """The largest multiple of the width that the formula can give in K rounds."""
    if reach is None:
        return np.inf
    return float(np.fmax.reduce(_multiple(declarations, **reach), axis=None, initial=0.0))


@quantity(r"\gamma_b", nature="drawn")
def excess_power(declarations: Declarations, reach: Any = _reach) -> float:
    """The power of the round by which that multiple grows while the width falls as it must, or 0."""

    def multiple(n: float) -> Floats:
        return _multiple(declarations, n**-0.5, k=n, K=n, Gamma=declarations.at(_most_gain, k=n))

    return 0.0 if reach is None else power_of_growth(multiple)


@quantity(r"\delta_\alpha")
def risk(declarations: Declarations, reach: Any = _reach, bias: Any = bias, models: Any = models) -> float:
    """What a declared bonus owes: the least delta at which it covers the sharp ellipsoid, for K rounds.

    It is 0 for the printed bonus and for one that is not `in_widths`, which are held to the delta they get.
    """
    if reach is None or not declarations.declared:
        return 0.0
    alpha = np.fmax(_multiple(declarations, **reach), 0)
    return float(models * np.exp(reach["Gamma"] / 2 - 2 * (alpha**2 - bias**2)).max())
