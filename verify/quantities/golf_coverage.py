"""The terms of GOLF's analysis by coverability (Lecture 11, Lemma 25 to Theorem 27)."""

import numpy as np

from verify.base.arrays import Floats
from verify.claims.functions import indicator, previous, running_sum, select, sqrt
from verify.claims.quantity import define, intermediate, quantity
from verify.episodic.mdp import Instance
from verify.measures.coverage import Coverability, coverability
from verify.measures.coverage_program import coverability_by_program
from verify.quantities.golf import earlier_mass, mass, mean_squares, over_cells, residual


@intermediate
def _coverability(instance: Instance) -> Coverability:
    return coverability(instance)


@quantity(r"C_{\mathrm{cov}}")
def C_cov(_coverability: Coverability) -> float:
    """The coverability of the class's greedy policies, or an upper bound where the search would be long."""
    return _coverability.value


@quantity(r"\sup_\pi d_h^\pi(s, a)", "stage state action")
def reach(_coverability: Coverability) -> Floats:
    """The largest occupancy of each cell under a greedy policy of the class."""
    return _coverability.reach


@quantity(r"\inf_\mu \sup_{\pi, h} \|d_h^\pi / \mu_h\|_\infty")
def C_by_definition(instance: Instance) -> float:
    """The coverability as the optimum of a linear program over all greedy policies. For small classes."""
    return coverability_by_program(instance)


@quantity(r"\mu^*_h(s, a)", "stage state action")
def mu_star(_coverability: Coverability) -> Floats:
    """Distributions that attain the coverability."""
    return _coverability.mu


@quantity(r"\frac{d_h^k(s, a)}{C \mu_h(s, a)}", "episode stage state action")
def share(mass: Floats, C_cov: float, mu_star: Floats) -> Floats:
    """The occupancy of a cell in units of C mu. It is 0 where the occupancy is, even if mu is 0 too."""
    return mass / np.maximum(C_cov * mu_star, np.finfo(float).tiny)


earlier_shares = define(
    "earlier_shares", previous(running_sum(share)), r"\frac{\tilde{d}_h^k(s, a)}{C \mu_h(s, a)}"
)
potential = define("potential", running_sum(share / (earlier_shares + 1)), r"\Psi_h^k(s, a)")

# Episode k is at or after the burn-in time tau_h(s, a) exactly when the earlier mass has reached C mu.
settled = define("settled", indicator(earlier_shares >= 1), r"\mathbf{1}[k \ge \tau_h]")
_weighted_error = mass * abs(residual)
burn_in = define("burn_in", running_sum(over_cells(_weighted_error * (1 - settled))), r"\mathrm{burn}_h")
stable = define("stable", running_sum(over_cells(_weighted_error * settled)), r"\mathrm{stable}_h")
_novelty = running_sum(over_cells(select(earlier_shares >= 1, mass**2 / earlier_mass, 0)))
novelty = define("novelty", sqrt(_novelty), r"(\mathrm{I})")
fit = define("fit", sqrt(running_sum(mean_squares)), r"(\mathrm{II})")
