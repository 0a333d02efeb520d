"""The coverability coefficient, through cumulative reachability (Lecture 11, Definition 5 and Lemma 25).

A policy picks its rule for each stage freely, so sup d_h(s, a) is the best chance of reaching s at stage h if
some rule plays a there, and 0 otherwise.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from verify.base.arrays import Bools, Floats, Ints
from verify.base.steps import steps
from verify.episodic.mdp import MDP, Instance
from verify.measures.function_class import Ties, greedy_rules
from verify.measures.record import Measure, WorkLimit
from verify.measures.transitions import entries

_CHUNK = 2**21  # entries of the largest array of a dynamic program
_SAMPLED_POLICIES = 64


@dataclass(frozen=True, eq=False)
class Coverability(Measure):
    policies: str  # "all policies" or "the greedy policies of the class"
    reach: Floats  # [H, S, A]: the largest occupancy of each cell, or an upper bound on it

    @property
    def mu(self) -> Floats:
        """`[H, S, A]`: distributions with d_h <= value * mu_h for every policy."""
        mu: Floats = self.reach / self.reach.sum(axis=(1, 2), keepdims=True)
        return mu


def coverability(instance: Instance, *, ties: Ties = "any", effort: float = 2e9) -> Coverability:
    """C_cov of the greedy policies of the instance's class or, where it has none, of all policies.

    With `ties="any"` a greedy policy may take any best action, and with "first" it takes the lowest. A search
    that needs more than about `effort` operations gives way to bounds.
    """
    mdp, functions = instance.mdp, instance.function_class
    if functions is None:
        rules = [np.ones((1, mdp.S, mdp.A), dtype=bool)] * mdp.H
    else:
        rules = [greedy_rules(stage, ties) for stage in functions]
    allowed = np.array([stage.any(axis=0) for stage in rules])
    lower, upper = _reach(mdp, rules, allowed, effort)
    low, high = (float((reach * allowed.sum(axis=2)).sum(axis=1).max()) for reach in (lower, upper))
    policies = "all policies" if functions is None else "the greedy policies of the class"
    return Coverability(min(low, high), high, policies, upper[..., None] * allowed)


def _reach(mdp: MDP, rules: list[Bools], allowed: Bools, effort: float) -> tuple[Floats, Floats]:
    """Bounds `[H, S]` on the best chance of reaching each state, by ever dearer methods until they meet."""
    lower, upper = _sampled(mdp, rules), _flooded(mdp, allowed)
    free = all(len(stage) == 1 for stage in rules)  # each state chooses its action on its own
    if free:
        lower = np.maximum(lower, _likeliest_paths(mdp, allowed))
    if not _open(lower, upper).any():
        return lower, upper
    if (relaxed := _statewise(mdp, allowed, upper > 0, effort)) is not None:
        lower, upper = relaxed if free else lower, relaxed
    budget = WorkLimit(effort / 4)
    for h, s in np.argwhere(_open(lower, upper)) if not free else ():
        if (best := _rulewise(mdp, rules, upper > 0, h, s, budget)) is None:
            break
        lower[h, s] = upper[h, s] = best
    return lower, upper


def _open(lower: Floats, upper: Floats) -> Bools:
    return upper > lower * (1 + 1e-13)


def _sampled(mdp: MDP, rules: list[Bools]) -> Floats:
    """From below: the best of a fixed sample of the policies."""
    rng, count = np.random.default_rng(0), max(1, min(_SAMPLED_POLICIES, _CHUNK // mdp.r.size))
    masks = np.stack([stage[rng.integers(len(stage), size=count)] for stage in rules], axis=1)
    best: Floats = mdp.occupancy((masks * (1 + rng.random(masks.shape))).argmax(axis=3)).max(axis=0)
    return best


def _moves(mdp: MDP, h: int, allowed: Bools) -> tuple[Ints, Ints, Floats]:
    """Each pair (s, s') that an allowed action links at stage h, with its largest probability."""
    cell, target, probability = entries(mdp, h)
    if len(cell) == mdp.S * mdp.A * mdp.S:  # dense, so the pairs need no sorting
        source, following = np.divmod(np.arange(mdp.S**2), mdp.S)
        rows = probability.reshape(mdp.S, mdp.A, mdp.S)
        return source, following, rows.max(axis=1, where=allowed[h, :, :, None], initial=0.0).ravel()
    keep = allowed[h].ravel()[cell]
    pairs, which = np.unique(cell[keep] // mdp.A * mdp.S + target[keep], return_inverse=True)
    largest = np.zeros(len(pairs))
    np.maximum.at(largest, which, probability[keep])
    return pairs // mdp.S, pairs % mdp.S, largest


def _forward(mdp: MDP, allowed: Bools, combine: np.ufunc) -> Floats:
    reach = np.zeros((mdp.H, mdp.S))
    reach[0] = mdp.initial
    for h in steps("bounding the coverability", range(mdp.H - 1)):
        if h == 0 or mdp.rows.stride or (allowed[h] != allowed[h - 1]).any():
            source, target, probability = _moves(mdp, h, allowed)
        combine.at(reach[h + 1], target, reach[h, source] * probability)
        reach[h + 1] = np.minimum(reach[h + 1], 1.0)
    return reach


def _flooded(mdp: MDP, allowed: Bools) -> Floats:
    """From above: as if all states of the stage before were reached at their best at once."""
    return _forward(mdp, allowed, np.add)


def _likeliest_paths(mdp: MDP, allowed: Bools) -> Floats:
    """From below: the likeliest single path. With deterministic moves it meets the bound from above."""
    return _forward(mdp, allowed, np.maximum)


def _transitions(mdp: MDP, h: int) -> Any:
    """P_h as a matrix `[S * A, S]`, sparse where that pays."""
    cell, target, probability = entries(mdp, h)
    shape = (mdp.S * mdp.A, mdp.S)
    if shape[0] * shape[1] <= max(4 * len(cell), 10_000):
        return np.bincount(cell * mdp.S + target, probability, shape[0] * shape[1]).reshape(shape)
    from scipy.sparse import csr_array

    return csr_array((probability, (cell, target)), shape)


def _statewise(mdp: MDP, allowed: Bools, reachable: Bools, effort: float) -> Floats | None:
    """The best chances where each state may take any allowed action: a dynamic program for each target."""
    alike = mdp.rows.stride == 0 and bool((allowed == allowed[0]).all())  # then all stages share one program
    targets = np.flatnonzero(reachable.any(axis=0))
    step = len(mdp.rows.targets) / (mdp.H if mdp.rows.stride else 1) + 4 * mdp.S * mdp.A
    if step * len(targets) * mdp.H * (1 if alike else mdp.H / 2) > effort:
        return None
    P = [_transitions(mdp, h) for h in range(mdp.H)] if mdp.rows.stride else [_transitions(mdp, 0)] * mdp.H
    reach = np.eye(mdp.H, 1) * mdp.initial
    for chunk in np.array_split(targets, 1 + len(targets) * mdp.S * mdp.A // _CHUNK):
        for stage in range(1, mdp.H):
            if stage == 1 or not alike:
                chance = np.equal.outer(np.arange(mdp.S), chunk).astype(float)
            for h in [0] if alike else reversed(range(stage)):
                chance = ((P[h] @ chance).reshape(mdp.S, mdp.A, -1) * allowed[h, :, :, None]).max(axis=1)
            reach[stage, chunk] = mdp.initial @ chance
    return reach


def _rulewise(
    mdp: MDP, rules: list[Bools], reachable: Bools, stage: int, state: int, budget: WorkLimit
) -> float | None:
    """The best chance of reaching one target, from all the undominated ways to play the stages before it."""
    chances = np.eye(1, mdp.S, state)
    for h in reversed(range(stage)):
        count = len(chances) * len(rules[h])
        if not budget.spend(4 * count * mdp.S * mdp.A + len(chances) * len(mdp.rows.targets) / mdp.H):
            return None
        by_action = mdp.mean_next(h, chances) * reachable[h, :, None]
        pushed = (by_action[:, None] * rules[h]).max(axis=3).reshape(count, mdp.S)
        if (kept := _undominated(pushed, budget)) is None:
            return None
        chances = kept
    return float((chances @ mdp.initial).max())


def _undominated(vectors: Floats, budget: WorkLimit) -> Floats | None:
    kept, rest = [], vectors[np.argsort(-vectors.sum(axis=1))]
    while len(rest):
        if not budget.spend(4 * rest.size):
            return None
        kept.append(rest[0])
        rest = rest[(rest > rest[0]).any(axis=1)]
    return np.array(kept)
