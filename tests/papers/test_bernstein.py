"""The built-in with a variance bonus against plain loops, and agents that have constants of their own."""

import math
import re
from pathlib import Path

import numpy as np
import pytest
from verify.lemmas.bernstein.family.agent import BernsteinUCBVI
from verify.lemmas.bernstein.family.bugs import HoeffdingRate
from verify.lemmas.bernstein.family.plain import Plain
from verify.lemmas.bernstein.family.variants import OnlyPolicyAndValue, PlainSum

import verify
from verify import Lemma, Runs, quantity, sqrt
from verify.episodic.episodes import Episodes
from verify.instances import load
from verify.loading.catalogue import catalogue
from verify.quantities import H, L, N, V_hat, empirical, empirical_variance, variance, variance_hat

ROOT = Path(__file__).parents[2]
DELTA = 0.05
SMALL = {"mdp": "gauntlet:H=3", "episodes": 800, "runs": 1, "jobs": 1}


def record(mdp, agent, K, **settings):
    task = verify.Task(mdp.S, mdp.A, mdp.H, K, DELTA, mdp.start, mdp.r, np.random.default_rng(0))
    rollout = Episodes(agent(task, **settings), task, mdp, np.random.SeedSequence(1))
    blocks = [{n: x.copy() for n, x in b.items()} for b in rollout.blocks(rollout.supplied, K)]
    return {name: np.concatenate([b[name] for b in blocks]) for name in blocks[0]}


def reference(mdp, states, actions, K, scale):
    """Q from the lists of next states themselves, with no counts and no model."""
    log = math.log(2 * mdp.r.size * K / DELTA)
    Q, V = np.empty(mdp.r.shape), np.zeros(mdp.S)
    for h in reversed(range(mdp.H)):
        R = mdp.H - h - 1
        for s, a in np.ndindex(mdp.S, mdp.A):
            seen = V[states[(states[:, h] == s) & (actions[:, h] == a), h + 1]]
            Q[h, s, a] = R + 1
            if len(seen):
                x = log / len(seen)
                bonus = scale * (max(math.sqrt(2 * x) * seen.std(), 2 * R * x) + 3 * R * x)
                Q[h, s, a] = min(R + 1, mdp.r[h, s, a] + seen.mean() + bonus)
        V = Q[h].max(axis=1)
    return Q


@pytest.mark.parametrize("scale", [1.0, 0.02])
@pytest.mark.parametrize(
    "spec", ["random:S=3,A=2,H=3", "random:S=1,A=1,H=1", "sparse:S=6,A=3,H=4", "gamble:H=3"]
)
def test_the_built_in_agrees_with_the_reference(spec, scale):
    mdp, K = load(spec).mdp, 2000
    run = record(mdp, BernsteinUCBVI, K, bonus_scale=scale)
    for k in [*range(12), *range(12, K, 97)]:
        Q = reference(mdp, run["states"][:k], run["actions"][:k], K, scale)
        np.testing.assert_allclose(run["Q"][k], Q, rtol=1e-12)
    assert np.array_equal(run["V"], run["Q"].max(axis=3))
    assert np.array_equal(run["policy"], run["Q"].argmax(axis=3))


def test_the_plain_agent_is_the_built_in():
    mdp = load("random:S=2,A=2,H=3").mdp
    plain, compiled = (record(mdp, agent, 3000) for agent in (Plain, BernsteinUCBVI))
    np.testing.assert_allclose(plain["Q"], compiled["Q"], rtol=1e-12)


def test_the_variances_are_those_of_the_rows_and_of_the_samples():
    @quantity("v", "episode stage state action")
    def by_rows(mdp, V):
        later = np.concatenate([V[:, 1:], 0 * V[:, :1]], axis=1)[:, :, None, None]
        return (mdp.P * (later - (mdp.P * later).sum(axis=4, keepdims=True)) ** 2).sum(axis=4)

    @quantity("w", "episode stage state action")
    def by_samples(memory, mdp, V, states, actions):
        seen, out = vars(memory).setdefault("seen", {}), np.zeros((len(V), *mdp.r.shape))
        for k in range(len(V)):
            for (h, s, a), arrivals in seen.items():
                out[k, h, s, a] = V[k, h + 1, arrivals].var()
            for h in range(mdp.H - 1):
                seen.setdefault((h, states[k, h], actions[k, h]), []).append(states[k, h + 1])
        return out

    runs = Runs("bernstein")
    true = Lemma("true", variance(V_hat) == by_rows, over=runs, live_when=by_rows > 0.01)
    sampled = Lemma("sampled", empirical_variance(V_hat) == by_samples, over=runs, where=N >= 1)
    options = SMALL | {"mdp": "random:S=3,A=2,H=3", "episodes": 200}
    results = verify.run(true, sampled, algorithm="bernstein:bonus_scale=0.02", **options)
    assert [lemma.verdict for lemma in results.lemmas] == ["held", "held"]


class Own(OnlyPolicyAndValue):
    def __init__(self, task, c=4.0, declared=None):
        super().__init__(task)
        self.c = c
        self.bonus_formula = sqrt(2 * variance_hat * L / N) + (declared or c) * H * L / N

    def bonus(self, h, variance, N):
        return np.sqrt(2 * variance * self.L / N) + self.c * self.H * self.L / N


def verdicts(algorithm, **options):
    return {x.id: x.verdict for x in verify.run(algorithm=algorithm, **SMALL | options).lemmas}


def violated(algorithm):
    return [id for id, verdict in verdicts(algorithm).items() if verdict == "violated"]


@pytest.mark.parametrize("c", [4, 400])
def test_larger_constants_pass_from_the_policy_and_v_alone(c):
    found = verdicts(f"{__file__}:Own:c={c}")
    assert "violated" not in found.values()
    assert [found[id] for id in ("bern-value", "bern-bonus-large", "bern-bonus-small")] == ["held"] * 3


class Scaled(OnlyPolicyAndValue):
    """The least bonus without a floor, for a logarithm that is `share` times L."""

    def __init__(self, task, share=1.0):
        super().__init__(task)
        self.L *= share
        self.bonus_formula = (
            sqrt(2 * variance_hat * share * L / N) + 3.5 * (H - verify.quantities.h - 1) * share * L / N
        )

    def bonus(self, h, variance, N):
        return PlainSum.bonus(self, h, variance, N)


def test_a_smaller_bonus_is_held_to_the_probability_that_its_logarithm_buys():
    results = verify.run(
        "bern-bonus-large", "bern-optimism", algorithm=f"{__file__}:Scaled:share=0.85", **SMALL | {"runs": 12}
    )
    assert not any(lemma.failed for lemma in results.lemmas)
    assert (results["bern-bonus-large"].verdict, results["bern-optimism"].verdict) == ("skipped", "held")
    pairs = 2 * 2 * 2 * 800  # of a cell and a count, in the two stages that have a next value
    owed = 2 * pairs * math.exp(-0.85 * math.log(2 * 2 * 2 * 3 * 800 / DELTA))
    assert 0.85 * owed <= results["bern-optimism"].probability.claimed <= 1.1 * owed


def test_a_bonus_as_small_as_libraries_have_it_owes_no_optimism():
    results = verify.run(algorithm=f"{__file__}:Scaled:share=0.001", **SMALL | {"episodes": 100, "runs": 6})
    found = results["bern-optimism"]
    assert results.ok and found.verdict == "skipped" and found.failed_runs > 0


def test_a_variance_in_place_of_its_root_breaks_the_rate():
    class NoRoot(OnlyPolicyAndValue):
        bonus_formula = (1 + variance_hat) * sqrt(2 * L / N) + 4 * H * L / N

        def bonus(self, h, variance, N):
            return (1 + variance) * np.sqrt(2 * self.L / N) + 4 * self.H * self.L / N

    assert violated(NoRoot) == ["bern-bonus-small"]


def test_a_formula_that_is_not_the_agents_breaks_the_backup():
    assert violated(f"{__file__}:Own:c=4,declared=4.001")[0] == "bern-value"


def test_a_hoeffding_bonus_breaks_only_the_rate():
    assert violated(HoeffdingRate) == ["bern-bonus-small"]


def test_a_formula_that_spells_out_its_variance_is_checked_in_all_but_its_rate():
    class SpelledOut(PlainSum):
        def __init__(self, task):
            super().__init__(task)
            spread = verify.Max(empirical(V_hat**2) - empirical(V_hat) ** 2, 0)
            self.bonus_formula = sqrt(2 * spread * L / N) + 3.5 * (H - verify.quantities.h - 1) * L / N

    found = verdicts(SpelledOut)
    assert "violated" not in found.values()
    assert (found["bern-value"], found["bern-bonus-small"]) == ("held", "skipped")


@pytest.mark.parametrize("cap", [0.5, 50, math.inf])
def test_no_cap_breaks_what_holds_for_any_agent(cap):
    class Capped(Plain):
        def __init__(self, task):
            super().__init__(task)
            self.value_cap = cap

        def top(self, h):
            return min(cap, 50)

    about_the_samples = {
        "bern-lower",
        "bern-upper",
        "bern-variance",
        "bern-empirical",
        "bern-variance-optimal",
    }
    assert about_the_samples.isdisjoint(violated(Capped))


def test_its_page_names_each_lemma():
    page = (ROOT / "docs/catalogue/bernstein.md").read_text()
    assert set(re.findall(r"`(bern-[\w-]+)`", page)) == {id for id in catalogue() if id.startswith("bern-")}
