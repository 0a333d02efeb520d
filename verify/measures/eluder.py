"""Distributional and Bellman eluder dimension (Lecture 11, Definitions 3 and 4).

All elements of a sequence are independent at one common scale eps' >= eps. That is the reading which
Lemma 23 needs, and it gives the smaller dimension.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice, product
from typing import Literal, TypeAlias

import numpy as np

from verify.base.arrays import Array, Bools, Floats, Ints
from verify.base.errors import InputError
from verify.episodic.mdp import Instance
from verify.measures.function_class import Ties, backups, greedy_rules, members
from verify.measures.record import Measure, WorkLimit
from verify.measures.transitions import entries

Distributions: TypeAlias = Literal["policies", "points"]  # D_F and D_Delta

_DIGITS = 14
_MARGIN = 2e-13  # relative: a strict inequality must hold by more than rounding
_MOST_MEASURES = 512
_MOST_ENTRIES = 2**20  # of any one table


@dataclass(frozen=True, eq=False)
class Dimension(Measure):
    """`witness[t, i]` is |E phi_t| under the i-th measure of an independent sequence of length `lower`."""

    witness: Floats
    stage: int | None = None  # where that sequence lies


def eluder_dimension(means: Array, eps: float, *, effort: float = 2e8) -> Dimension:
    """dim_DE(Phi, Pi, eps) from the table `means[phi, mu]` of each function's mean under each measure.

    A search that needs more than about `effort` operations gives way to bounds.
    """
    if not eps > 0:
        raise InputError(f"The scale of an eluder dimension is {eps}. Give a positive number.")
    W = np.abs(np.asarray(means, dtype=np.float64))
    if W.ndim != 2 or not np.isfinite(W).all():
        raise InputError(
            "The means must be finite, with a row for each function and a column for each measure."
        )
    large = W > eps * (1 + _MARGIN)
    W = W[large.any(axis=1)][:, large.any(axis=0)]  # the others can neither witness nor extend a sequence
    if W.size == 0:
        return Dimension(0, 0, np.zeros((0, 0)))
    W = _distinct(_distinct(W).T).T
    search = _Search(_thinned(W.T, _MOST_MEASURES).T, eps, WorkLimit(effort))
    finished = search.run() and search.W.shape == W.shape
    # Neither a measure nor its witness can come twice.
    return Dimension(len(search.best), len(search.best) if finished else min(W.shape), search.witness())


def distributional_eluder_dimension(
    instance: Instance,
    stage: int,
    eps: float,
    family: Distributions = "policies",
    *,
    ties: Ties = "any",
    effort: float = 2e8,
) -> Dimension:
    """dim_DE of the Bellman residuals of one stage, under D_F ("policies") or D_Delta ("points")."""
    if not 0 <= stage < instance.mdp.H:
        raise InputError(f"There is no stage {stage}. Give one from 0 to {instance.mdp.H - 1}.")
    measures = next(islice(_distributions(instance, family, ties, effort), stage, None))
    return _of_stage(instance, stage, eps, *measures, effort)


def bellman_eluder_dimension(
    instance: Instance,
    eps: float,
    family: Distributions = "policies",
    *,
    ties: Ties = "any",
    effort: float = 4e8,
) -> Dimension:
    """d_BE: the largest `distributional_eluder_dimension` of any stage."""
    share = effort / instance.mdp.H
    by_stage = enumerate(_distributions(instance, family, ties, share))
    stages = [_of_stage(instance, h, eps, *measures, share) for h, measures in by_stage]
    return replace(max(stages, key=lambda d: d.lower), upper=max(d.upper for d in stages))


def _of_stage(
    instance: Instance, stage: int, eps: float, measures: Floats | None, whole: bool, effort: float
) -> Dimension:
    cells = instance.mdp.S * instance.mdp.A
    functions = _distinct(members(instance)[stage].reshape(-1, cells))
    targets = _distinct(backups(instance, stage).reshape(-1, cells))
    pairs, width = len(functions) * len(targets), cells if measures is None else len(measures)
    tried = _thinned(np.arange(pairs), int(min(_MOST_ENTRIES, effort / 100)) // max(cells, width))
    residuals = functions[tried // len(targets)] - targets[tried % len(targets)]
    found = eluder_dimension(residuals if measures is None else residuals @ measures.T, eps, effort=effort)
    if whole and len(tried) == pairs:
        return replace(found, stage=stage)
    return replace(found, stage=stage, upper=min(pairs, width) if whole else pairs)


def _distributions(
    instance: Instance, family: Distributions, ties: Ties, effort: float
) -> Iterator[tuple[Floats | None, bool]]:
    """By stage: the measures `[m, S * A]`, or None for the point masses, and whether none was left out."""
    if family not in ("policies", "points"):
        raise InputError(f"There is no set of distributions called {family!r}. Use 'policies' or 'points'.")
    mdp, whole = instance.mdp, True
    most = max(1, min(_MOST_MEASURES, int(effort / 4000 / (mdp.S * mdp.A + 50))))
    states = mdp.initial[None]
    for h, functions in enumerate(members(instance)):
        if family == "points":
            yield None, True
            continue
        played = list(islice(_played(states, greedy_rules(functions, ties)), 4 * most + 1))
        measures = _distinct(np.array(played))
        whole = whole and len(played) <= 4 * most and len(measures) <= most
        measures = _thinned(measures, most)
        yield measures, whole
        cell, target, probability = entries(mdp, h)
        states = _distinct(np.array([np.bincount(target, d[cell] * probability, mdp.S) for d in measures]))


def _played(states: Floats, rules: Bools) -> Iterator[Array]:
    """The distributions over cells that the rules make of each distribution over states, with every tie."""
    S, A = rules.shape[1:]
    for mass in states:
        support = np.flatnonzero(mass)
        for rule in np.unique(rules[:, support], axis=0):
            for actions in product(*([a for a, best in enumerate(row) if best] for row in rule.tolist())):
                yield np.bincount(support * A + actions, mass[support], S * A)


def _distinct(rows: Floats) -> Floats:
    """One of each set of rows that differ only by rounding."""
    keys = np.round(rows / (np.abs(rows).max() or 1.0), _DIGITS) + 0.0
    return rows[list({key.tobytes(): index for index, key in enumerate(keys)}.values())]


def _thinned(rows: Array, most: int) -> Array:
    return rows if len(rows) <= most else rows[np.linspace(0, len(rows) - 1, max(1, most)).astype(int)]


class _Search:
    """Depth first over sets of measures, at all scales at once.

    It is enough to try eps' just below each entry v > eps of W. A measure then extends a set if some function
    has a mean of at least v under it and a norm below v over the set, whose order does not matter.
    """

    def __init__(self, W: Floats, eps: float, budget: WorkLimit) -> None:
        scales = np.unique(W[W > eps * (1 + _MARGIN)])
        self.W, self.budget = W, budget
        self.scales = _thinned(scales, int(min(_MOST_ENTRIES, budget.left / 400)) // W.shape[1])
        self.all_scales = len(self.scales) == len(scales)
        self.seen: dict[frozenset[int], Bools] = {}  # the scales at which each set was explored
        self.best: tuple[int, ...] = ()
        self.best_scale = 0.0

    def run(self) -> bool:
        """Whether the search was exhaustive."""
        return self._explore((), np.arange(len(self.scales))) and self.all_scales

    def witness(self) -> Floats:
        means = self.W[:, list(self.best)]
        before = np.sqrt(np.cumsum(np.pad(means**2, ((0, 0), (1, 0))), axis=1))[:, :-1]
        witnesses = (means >= self.best_scale) & (before < self.best_scale * (1 - _MARGIN))
        chosen: Floats = means[witnesses.argmax(axis=0)]
        return chosen

    def _explore(self, sequence: tuple[int, ...], scales: Ints) -> bool:
        if len(sequence) > len(self.best):
            self.best, self.best_scale = sequence, float(self.scales[scales[0]])
        if not self.budget.spend(4 * (len(self.W) + len(scales)) * self.W.shape[1]):
            return False
        extends, room = self._extensions(sequence, self.scales[scales])
        for measure in np.argsort(-(room @ extends), kind="stable").tolist():
            promising = len(sequence) + room > len(self.best)
            if not promising.any():
                break
            longer = (*sequence, measure)
            fresh = self._unseen(frozenset(longer), scales[extends[:, measure] & promising])
            if len(fresh) and not self._explore(longer, fresh):
                return False
        return True

    def _extensions(self, sequence: tuple[int, ...], scales: Floats) -> tuple[Bools, Ints]:
        """By scale: the measures that are independent of the sequence, and how many more it can take."""
        norms = np.sqrt((self.W[:, list(sequence)] ** 2).sum(axis=1))
        order = np.argsort(norms)
        witnesses = np.searchsorted(norms[order], scales * (1 - _MARGIN))
        largest = np.maximum.accumulate(self.W[order], axis=0)[witnesses - 1]
        extends = (largest >= scales[:, None]) & (witnesses > 0)[:, None]
        return extends, np.minimum(extends.sum(axis=1), witnesses)

    def _unseen(self, measures: frozenset[int], scales: Ints) -> Ints:
        """Those of `scales` at which this set is met for the first time."""
        if len(scales) == 0:
            return scales
        self.budget.left -= 10_000 + 4 * len(self.scales)
        seen = self.seen.setdefault(measures, np.zeros(len(self.scales), dtype=bool))
        fresh: Ints = scales[~seen[scales]]
        seen[fresh] = True
        return fresh
