"""The quantities of any run: sizes, the true values, the agent's plan and its regret."""

import numpy as np

from verify.base.arrays import Array, Floats, Ints
from verify.claims.functions import running_sum
from verify.claims.lemma import Assumption
from verify.claims.quantity import Defined, Quantity, define, intermediate, quantity
from verify.claims.terms import Term
from verify.episodic.agent import Task
from verify.episodic.mdp import MDP
from verify.episodic.stochastic import mixed_values
from verify.quantities.cells import P, arrived, at_start, visited


@quantity("S", nature="size")
def S(mdp: MDP) -> int:
    """The number of states."""
    return mdp.S


@quantity("A", nature="size")
def A(mdp: MDP) -> int:
    """The number of actions."""
    return mdp.A


@quantity("H", nature="size")
def H(mdp: MDP) -> int:
    """The horizon."""
    return mdp.H


@quantity("K", nature="size")
def K(task: Task) -> int:
    """The planned number of episodes."""
    return task.K


@quantity(r"\delta", nature="probability")
def delta(task: Task) -> float:
    """The failure probability that the agent was told."""
    return task.delta


k = Quantity("k", "k", "episode", nature="count")
k.__doc__ = "The episode, from 0: once it ends, k + 1 have been played."


@quantity("h", "stage", nature="count")
def h(H: int) -> Ints:
    """The stage, from 0."""
    return np.arange(H)


@quantity("r", "stage state action", nature="value")
def r(mdp: MDP) -> Floats:
    """The mean rewards."""
    return mdp.r


@quantity(r"V^*", "stage state", nature="value")
def V_star(mdp: MDP) -> Floats:
    """The optimal values."""
    return mdp.V_star


@quantity(r"Q^*", "stage state action", nature="value")
def Q_star(mdp: MDP) -> Floats:
    """The optimal action values."""
    return mdp.Q_star


@quantity(r"\hat{V}", "episode stage state", nature="shown")
def V_hat(V: Floats) -> Floats:
    """The agent's values before this episode."""
    return V


@quantity(r"\hat{Q}", "episode stage state action", nature="shown")
def Q_hat(Q: Floats) -> Floats:
    """The agent's action values before this episode."""
    return Q


@quantity("b", "episode stage state action", nature="shown")
def bonus(bonus: Floats) -> Floats:
    """The agent's bonus before this episode."""
    return bonus


@quantity(r"\pi", "episode stage state action", nature="shown")
def action_probability(mdp: MDP, policy: Array) -> Floats:
    """The probability with which this episode's policy takes each action."""
    return policy if policy.ndim == 4 else (policy[..., None] == np.arange(mdp.A)).astype(float)


@quantity(r"V^{\pi}", "episode stage state", nature="value")
def V_pi(mdp: MDP, policy: Array) -> Floats:
    """The exact values of this episode's policy."""
    return mixed_values(mdp, policy) if policy.ndim == 4 else mdp.values(policy)


@quantity(r"V_{\max}", nature="size")
def largest_return(H: int, normalised: bool) -> int:
    """The most that an episode can earn: H, or 1 in a family whose returns lie in [0, 1]."""
    return 1 if normalised else H


gap = define("gap", at_start(V_star - V_pi), r"\mathrm{gap}")
regret = Defined("regret", running_sum(gap), "R_k")
regret.trivial = largest_return * (k + 1)
Delta = define("Delta", V_hat - V_pi, r"\Delta")


def surprise(f: Term) -> Term:
    """(P_h f)(s_h, a_h) - f(s_{h+1}): a martingale difference, if `f` is known before the episode."""
    return visited(P(f)) - arrived(f)


xi = define("xi", surprise(Delta), r"\xi")


@intermediate
def _learns_rewards(task: Task) -> str | None:
    return "the agent learns them" if task.rewards is None else None


known_rewards = Assumption("known rewards", _learns_rewards)
