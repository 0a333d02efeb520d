"""The terms of GOLF's analysis by Bellman eluder dimension (Lecture 11, Theorem 24)."""

from types import SimpleNamespace

import numpy as np

from verify.arrays import Floats, Ints
from verify.claims.functions import Min, sqrt
from verify.claims.quantity import define, intermediate, quantity
from verify.claims.terms import Operand, Term
from verify.jit import kernel
from verify.mdp import Instance
from verify.measures.eluder import bellman_eluder_dimension
from verify.measures.function_class import backups
from verify.quantities import golf
from verify.quantities.common import K

# Parameters below ask for these by name.
chosen_members, mass, padded_class = golf.chosen_members, golf.mass, golf.padded_class

_EFFORT = 3e7  # a few hundredths of a second for each run

omega = define("omega", 1 / sqrt(K), r"\omega")


@quantity(r"d_{\mathcal{F}}")
def d_policies(instance: Instance, omega: float) -> float:
    """d_BE at scale omega under the occupancies of the class's policies, or an upper bound on it."""
    return bellman_eluder_dimension(instance, float(omega), "policies", effort=_EFFORT).value


@quantity(r"d_{\Delta}")
def d_points(instance: Instance, omega: float) -> float:
    """d_BE at scale omega under the point masses, or an upper bound on it."""
    return bellman_eluder_dimension(instance, float(omega), "points", effort=_EFFORT).value


def conversion_bound(d: Operand, beta: Operand, n: Operand, C: Term | None, omega: Term) -> Term:
    """The right side of Lemma 23 after n steps. Without C, the functions are at most 1."""
    return 2 * sqrt(d * beta * n) + (Min(n, d) if C is None else Min(n, d) * C) + n * omega


@intermediate
def _padded_backups(instance: Instance, padded_class: Floats) -> Floats:
    """`[H, S, A, n]`: T_h of each member of the next stage."""
    stages = (backups(instance, h) for h in range(instance.mdp.H))
    return np.array([T[np.arange(padded_class.shape[3]) % len(T)].transpose(1, 2, 0) for T in stages])


@kernel
def _add_squares(own: Floats, backed_up: Floats, chosen: Ints, sums: Floats, out: Floats) -> None:
    """Keep `sums[h, j, i]` for all pairs, since any of them may be chosen later."""
    H, count, n = own.shape
    for h in range(H):
        for k in range(count):
            out[k, h] = sums[h, chosen[k, h + 1] if h < H - 1 else 0, chosen[k, h]]
            for j in range(n if h < H - 1 else 1):
                row, means, backup = sums[h, j], own[h, k], backed_up[h, k, j]
                for i in range(n):
                    row[np.uint64(i)] += (means[np.uint64(i)] - backup) ** 2


@quantity(r"\sum_{i < k} \mathcal{E}(f^k, \pi^i, h)^2", "episode stage")
def squared_means(
    memory: SimpleNamespace, mass: Floats, chosen_members: Ints, padded_class: Floats, _padded_backups: Floats
) -> Floats:
    """The squared mean residuals of this episode's function under each earlier policy."""
    H, _, _, n = padded_class.shape
    if not hasattr(memory, "sums"):
        memory.sums = np.zeros((H, n, n))
    by_stage, out = mass.reshape(len(mass), H, -1).transpose(1, 0, 2), np.empty(chosen_members.shape)
    own, backed_up = (by_stage @ table.reshape(H, -1, n) for table in (padded_class, _padded_backups))
    _add_squares(np.ascontiguousarray(own), np.ascontiguousarray(backed_up), chosen_members, memory.sums, out)
    return out
