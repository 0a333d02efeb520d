"""The true linear model behind a run, and the assumptions that the linear analysis makes."""

import numpy as np

from verify.base.arrays import Floats
from verify.claims.functions import Max, max_over, sqrt
from verify.claims.lemma import Assumption
from verify.claims.quantity import intermediate, quantity
from verify.claims.rounding import RTOL
from verify.episodic.agent import Task
from verify.episodic.mdp import MDP
from verify.measures.linear_model import LinearModel, long_feature
from verify.quantities import linear
from verify.quantities.common import H
from verify.quantities.linear import d
from verify.quantities.ridge_regression import dots

phi = linear.phi  # parameters below ask for it by name


@intermediate
def fit(mdp: MDP, phi: Floats) -> LinearModel:
    return LinearModel(mdp, phi)


@quantity(r"\|\phi\|", "state action")
def feature_norm(phi: Floats) -> Floats:
    """The length of each cell's features."""
    return np.asarray(np.linalg.norm(phi, axis=2))


@quantity(r"\sup_{|f| \le 1} |P_h f - \langle \phi, \mu_h^\top f \rangle|", "stage state action")
def misfit(fit: LinearModel) -> Floats:
    """How far each cell's transitions are from the best linear fit, in l1."""
    return fit.residual


@quantity(r"\sup_{|f| \le 1} \|\mu_h^\top f\|", "stage")
def measure_norm(fit: LinearModel) -> Floats:
    """The largest |mu' f|: exact up to 16 states and for the generated MDPs, or else an upper bound."""
    return fit.norm_bounds[:, 1]


@quantity(r"w^*", "episode stage dim")
def w_star(fit: LinearModel, V: Floats) -> Floats:
    """mu' f, for f the agent's next values."""
    w = np.zeros((*V.shape[:2], fit.mu.shape[1]))
    for h in range(V.shape[1] - 1):
        w[:, h] = dots(V[:, h + 1], fit.mu[h])
    return w


@quantity(r"\|w^*\|", "episode stage")
def weight_norm(w_star: Floats) -> Floats:
    """The length of the true weights."""
    return np.asarray(np.sqrt(np.einsum("khi,khi->kh", w_star, w_star)))


@quantity(r"\langle \phi, w^* \rangle", "episode stage state action")
def linear_mean(w_star: Floats, phi: Floats) -> Floats:
    """The mean of the agent's next values, according to the true weights."""
    return dots(w_star, phi)


# A model that was stored in single precision is linear only to that precision. As the `scale` of a lemma,
# this widens the tolerance by as much as the model itself is off.
imprecision = 2 * H * Max(max_over(misfit), max_over(measure_norm) - sqrt(d)) / RTOL


@intermediate
def _not_linear(fit: LinearModel) -> str | None:
    return fit.witness


@intermediate
def _hidden_rewards(fit: LinearModel, task: Task) -> str | None:
    return fit.reward_witness if task.rewards is None else None


@intermediate
def _long_feature(phi: Floats) -> str | None:
    return long_feature(phi)


@intermediate
def _not_one_hot(phi: Floats) -> str | None:
    S, A, size = phi.shape
    same = size == S * A and np.array_equal(phi.reshape(size, size), np.eye(size))
    return None if same else "these features are of another kind"


linear_mdp = Assumption("a linear MDP", _not_linear)
learnable_rewards = Assumption("rewards that are known or linear", _hidden_rewards)
short_features = Assumption("features of norm at most 1", _long_feature)
one_hot = Assumption("one-hot features", _not_one_hot)
