"""The two events behind "for large enough n_emp" in Section 3.5. Each may fail with probability delta / 2."""

from functools import partial

import numpy as np

from verify import Inputs, Lemma, Wrong, exp, integer, log, quantity, real, running_sum, sqrt, sum_stages
from verify.quantities import V_pi, at_start, delta, expect
from verify.quantities.linear_values import linear_values, mean_return, mean_square, noise, tau
from verify.quantities.room import farthest

from . import rounds

result = partial(Lemma, source="Chapter 3, Section 3.5", role="guarantee")
step = partial(result, part_of="optimal-parameters-feasible")

samples = integer(1, 2000, symbol="n")
bias = real(0, 1, symbol="p")


@quantity(r"\mathbb{E}\,\exp(n \xi^2)")
def square_moment(samples: int, bias: float) -> float:
    """Exactly, where xi is the error in the mean of n coin flips."""
    from scipy.special import gammaln, xlogy

    heads = np.arange(samples + 1)
    ways = gammaln(samples + 1) - gammaln(heads + 1) - gammaln(samples - heads + 1)
    chances = ways + xlogy(heads, bias) + xlogy(samples - heads, 1 - bias)
    return float(np.exp(chances + samples * (heads / samples - bias) ** 2).sum())


moment = step(
    "residual-moment",
    square_moment <= sqrt(2),
    title="A mean xi of n centred terms of range 1 has E exp(n xi^2) <= sqrt(2)",
    over=Inputs({samples: samples, bias: bias}, examples=[{samples: 2000, bias: 0.5}], label="coins"),
    wrong=Wrong("1.41 in place of sqrt(2)", statement=square_moment <= 1.41),
)

any_rounds = real(1, np.inf, symbol="T")
stages = real(1, np.inf, symbol="H")
level = real(1e-300, 1, symbol=r"\delta")
exponent = any_rounds * log(2) / 2 + log(2 * stages / level)  # n tau^2 is at least this

residual_budget = step(
    "residual-budget",
    stages * exp(any_rounds * log(2) / 2 - exponent) <= level / 2,
    title="By Markov's inequality for the product over T rounds, the H stages spend delta / 2",
    prove=True,
    wrong=Wrong("n without the union over stages", statement=stages * exp(-log(2 / level)) <= level / 2),
)

return_budget = step(
    "return-budget",
    log(any_rounds) - 2 * exponent <= log(level / 2),
    title="By Hoeffding's inequality the T mean returns spend delta / 2 too, in logarithms",
    part_of="pac-guarantee",
    prove=True,
    wrong=Wrong("n without its term in T", statement=any_rounds * (level / 2) ** 2 <= level / 2),
)

feasible = result(
    "optimal-parameters-feasible",
    sqrt(running_sum(noise**2)) <= tau,
    title="(w*, theta*) meets the constraint of every round",
    over=rounds,
    assumes=[linear_values],
    trivial=sqrt(running_sum(mean_square)),
    fails_at_most=delta / 2,
    rests_on=[moment, residual_budget],
    wrong=Wrong("the mean of the squares", statement=sqrt(running_sum(mean_square)) <= tau),
)

overrating = mean_return - at_start(V_pi)

honest_returns = step(
    "return-concentration",
    overrating <= tau,
    title="No round's mean return overrates its policy by more than tau",
    part_of="pac-guarantee",
    over=rounds,
    assumes=[linear_values],
    trivial=1 - at_start(V_pi),
    live_when=sum_stages(expect(farthest)) > 0,
    fails_at_most=delta / 2,
    rests_on=[return_budget],
    wrong=Wrong("no radius at all", statement=overrating <= 0),
)
