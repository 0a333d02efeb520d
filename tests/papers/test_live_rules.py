"""A check of the catalogue counts as live only where it could have failed."""

import itertools
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

import verify
from verify.claims.quantity import Quantity
from verify.instances import load
from verify.loading.catalogue import catalogue
from verify.quantities.independence import distinct_count
from verify.quantities.room import farthest, value_swing, worst_gap

# An algorithm, an MDP that leaves these lemmas no room to fail, and one that does.
NO_ROOM = {
    "certain rows": (
        "ucbvi",
        "deterministic:S=2,A=2,H=2",
        "random:S=2,A=2,H=2",
        "l1-concentration l1-concentration-sharp l1-holder value-concentration value-concentration-sharp "
        "bernstein-concentration bernstein-concentration-sharp self-bounding-entry self-bounding-error "
        "model-error-bound martingale-bound",
    ),
    "equal values": ("ucbvi", "flat:S=2", "random:S=2,A=2,H=2", "value-concentration"),
    "equal policies": (
        "ucbvi",
        "flat:S=2,low=1",
        "flat:S=2,low=0",
        "regret-decomposition episode-regret refined-episode-regret online-to-batch ucbvi-regret-sharp",
    ),
    "certain rewards": ("ucb", "bandit:A=2,gap=1", "bandit:A=2", "ucb-concentration ucb-concentration-sharp"),
    "certain regression": (
        "lin-ucbvi",
        "fork",
        "simplex:S=4,A=3,H=2,d=2",
        "lin-vertex-noise lin-all-vertices lin-regret-martingale",
    ),
    "certain targets": ("golf", "hadamard:S=4", "coin", "golf-containment golf-containment-margin"),
    "certain rounds": (
        "optimistic-linear",
        "line",
        "typed:d=2,A=2,H=3,width=3",
        "optimal-parameters-feasible return-concentration",
    ),
    "any policy will do": ("optimistic-linear", "line:H=2,loss=0.02", "near-miss", "pac-guarantee"),
    "few features": (
        "lin-ucbvi",
        "signed:S=5,A=2,H=3,d=3",
        "signed:S=60,A=4,H=2,d=3",
        "eps-independence-count eps-independence-count-sharp",
    ),
}
EPISODES = {"ucbvi": 40_000, "optimistic-linear": 4}


@pytest.mark.parametrize("name", NO_ROOM)
def test_a_lemma_is_live_only_where_it_has_room_to_fail(name):
    algorithm, without, with_room, ids = NO_ROOM[name]
    for mdp, live in ((without, False), (with_room, True)):
        options = {"algorithm": algorithm, "mdp": mdp, "episodes": EPISODES.get(algorithm, 2000), "jobs": 1}
        results = verify.run(*ids.split(), **options)
        for id in ids.split():
            assert results[id].checks and bool(results[id].live_checks) == live, (id, mdp)
            assert (results[id].verdict == "vacuous") != live, (id, mdp)


def test_the_pac_guarantee_is_nearly_tight():
    found = verify.run("pac-guarantee", profile="quick", jobs=1)["pac-guarantee"]
    assert found.verdict == "held"
    assert found.max_ratio == pytest.approx(0.045 / 0.05)


@pytest.mark.parametrize(
    ("id", "algorithm", "mdp"),
    [
        ("l1-concentration", "ucbvi", "sparse:S=4,A=2,H=3"),
        ("l1-holder", "ucbvi", "sparse:S=4,A=2,H=3"),
        ("value-concentration", "ucbvi", "sparse:S=4,A=2,H=3"),
        ("bernstein-concentration", "ucbvi", "sparse:S=4,A=2,H=3"),
        ("self-bounding-error", "ucbvi", "sparse:S=4,A=2,H=3"),
        ("model-error-bound", "ucbvi", "sparse:S=4,A=2,H=3"),
        ("martingale-bound", "ucbvi", "sparse:S=4,A=2,H=3"),
        ("episode-regret", "ucbvi", "sparse:S=4,A=2,H=3"),
        ("optimal-parameters-feasible", "optimistic-linear", "typed:d=2,A=2,H=3,width=3"),
        ("eps-independence-count", "lin-ucbvi", "signed:S=5,A=2,H=3,d=3"),
    ],
)
def test_a_trivial_bound_is_met_for_free(id, algorithm, mdp):
    lemma = catalogue()[id]
    changes = {"trivial": None, "given": (), "fails_at_most": None, "proven_at_most": None, "rests_on": ()}
    free = replace(lemma, id="free", statement=lemma.links[0].args[0] <= lemma.trivial, **changes)
    found = verify.run(free, algorithm=algorithm, mdp=mdp, episodes=8, runs=4, jobs=1)["free"]
    assert found.checks and not found.violations


@pytest.mark.parametrize("stationary", [False, True])
def test_the_room_agrees_with_dense_tables(stationary):
    mdp = load("sparse:S=3,A=2,H=3", stationary=stationary).mdp
    later = np.vstack([mdp.V_star[1:], np.zeros(mdp.S)])[:, None, None]
    deviations = np.abs(later - (mdp.P * later).sum(axis=3, keepdims=True))
    policies = np.array(list(itertools.product(range(2), repeat=9))).reshape(-1, 3, 3)
    assert farthest.function(mdp) == pytest.approx(1 - np.where(mdp.P > 0, mdp.P, 1).min(axis=3))
    assert value_swing.function(mdp) == pytest.approx((deviations * (mdp.P > 0)).max(axis=3))
    assert worst_gap.function(mdp) == pytest.approx(np.ptp(mdp.values(policies)[:, 0, mdp.start]))


def test_distinct_vectors_are_counted_across_blocks():
    rng = np.random.default_rng(0)
    stream = rng.normal(size=(12, 5))[rng.integers(12, size=(50, 2))]
    count, memory = distinct_count(Quantity("x", axes="episode stage dim")).function, SimpleNamespace()
    found = np.vstack([count(memory, block) for block in np.split(stream, [1, 8, 21])])
    assert found.tolist() == [[len(np.unique(stream[: k + 1, h], axis=0)) for h in (0, 1)] for k in range(50)]
