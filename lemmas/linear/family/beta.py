"""Values of beta for which Proposition 16 of Lecture 11 is proved. docs/catalogue/linear.md derives them."""

import math
from dataclasses import dataclass

from verify import Task


@dataclass(frozen=True, kw_only=True)
class Regression:
    """What a confidence radius depends on."""

    S: int
    H: int
    K: int
    d: int
    ridge: float
    delta: float
    stationary: bool = False  # the samples of all stages are pooled
    learns_rewards: bool = False  # the target is a drawn reward plus the next value

    @classmethod
    def of(cls, task: Task, d: int, ridge: float, stationary: bool) -> "Regression":
        return cls(
            S=task.S,
            H=task.H,
            K=task.K,
            d=d,
            ridge=ridge,
            delta=task.delta,
            stationary=stationary,
            learns_rewards=task.rewards is None,
        )

    @property
    def span(self) -> int:
        """The largest target, which is also the number of stages whose target is not zero."""
        return self.H if self.learns_rewards else self.H - 1

    @property
    def samples(self) -> int:
        return self.K * self.H if self.stationary else self.K


def finite_beta(problem: Regression) -> float:
    """Valid for every f from 0 to H - 1 at once, by a union bound over the vertices of that cube."""
    if problem.span == 0 or (problem.S == 1 and not problem.learns_rewards):
        return problem.span * _bias(problem)  # the targets have no noise
    if problem.learns_rewards:
        log_vertices = problem.S * math.log(2)
    else:  # f and its mirror image have the same noise, and a constant has none
        log_vertices = (problem.S - 1) * math.log(2) + math.log1p(-(0.5 ** (problem.S - 1)))
    return problem.span * (_bias(problem) + _noise(problem, log_vertices))


def finite_risk(problem: Regression, beta: float) -> float:
    """The delta at which `finite_beta` is `beta`, and at most 1."""
    if problem.span == 0:
        return 0.0
    own, given = (x / problem.span - _bias(problem) for x in (beta, finite_beta(problem)))
    if not own > 0:
        return 1.0
    return math.exp(min(0.0, math.log(problem.delta) + 2 * (given**2 - own**2)))


def covering_beta(problem: Regression) -> float:
    """Valid for every value function that Lin-UCBVI can produce, by covering them. It is free of S."""
    if problem.span == 0:
        return 0.0
    c = _bias(problem) + math.sqrt(problem.samples)  # valid surely
    for _ in range(8):  # each pass stays valid: a smaller bonus has a smaller cover
        c = min(c, _bias(problem) + 0.5 + _noise(problem, _log_cover(problem, c)))
    return problem.span * c


def smallest_beta(problem: Regression) -> float:
    return min(finite_beta(problem), covering_beta(problem))


BETAS = {"smallest": smallest_beta, "finite": finite_beta, "covering": covering_beta}


def _bias(problem: Regression) -> float:
    return math.sqrt(problem.ridge * problem.d)


def _noise(problem: Regression, log_targets: float) -> float:
    """The self-normalised radius for so many targets a stage, each of range 1."""
    gain = problem.d * math.log1p(problem.samples / (problem.d * problem.ridge))
    return math.sqrt(gain + 2 * (log_targets + math.log(problem.span / problem.delta))) / 2


def _log_cover(problem: Regression, c: float) -> float:
    d, n, ridge = problem.d, problem.samples, problem.ridge
    weights = d * math.log1p(8 * n / math.sqrt(ridge))
    matrices = d * (d + 1) / 2 * math.log1p(16 * c * math.sqrt(n / ridge))
    return weights + matrices
