"""The true parameters of an instance, as its features and mean rewards imply them."""

from dataclasses import dataclass

import numpy as np

from verify import Instance
from verify.typing import Floats

_EXACT = 1e-13  # the most by which rounding alone takes a fitted mean from the true one


@dataclass(frozen=True)
class Fit:
    """The shortest parameters that give the mean rewards, or else that come closest."""

    theta: Floats  # [A, d], with equal rows where one parameter serves all arms
    shared: bool  # one does
    linear: bool  # the means are linear in each arm's features

    @property
    def norm(self) -> float:
        return float(np.linalg.norm(self.theta, axis=1).max())


def fitted(instance: Instance) -> Fit:
    assert instance.features is not None
    x, r = instance.features, instance.mdp.r[0]
    S, A, d = x.shape

    def fits(theta: Floats) -> bool:
        return bool((abs((x * theta).sum(axis=2) - r) <= _EXACT * (1 + abs(x * theta).sum(axis=2))).all())

    theta = np.tile(np.linalg.lstsq(x.reshape(S * A, d), r.ravel())[0], (A, 1))
    if fits(theta):
        return Fit(theta, shared=True, linear=True)
    theta = np.array([np.linalg.lstsq(x[:, a], r[:, a])[0] for a in range(A)])
    return Fit(theta, shared=False, linear=fits(theta))
