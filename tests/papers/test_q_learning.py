"""Q-learning's built-in and the terms of its proof, against sums over explicit weights."""

import math
import re
from pathlib import Path

import numpy as np
import pytest
from verify.lemmas.q_learning import notation
from verify.lemmas.q_learning.family.agent import QLearning
from verify.lemmas.q_learning.family.plain import Plain, Tight

import verify
from verify import quantities
from verify.claims.evaluate import Pass, Program
from verify.episodic.episodes import Episodes
from verify.instances import load
from verify.loading.catalogue import catalogue
from verify.loading.families import find
from verify.quantities.layers import Declarations

ROOT = Path(__file__).parents[2]
K, DELTA = 120, 0.05
MODELS = ["random:S=3,A=2,H=3", "random:S=1,A=1,H=1", "sparse:S=6,A=3,H=4"]


def record(mdp, agent, **settings):
    task = verify.Task(mdp.S, mdp.A, mdp.H, K, DELTA, mdp.start, mdp.r, np.random.default_rng(0))
    rollout = Episodes(agent(task, **settings), task, mdp, np.random.SeedSequence(1))
    blocks = [{n: x.copy() for n, x in b.items()} for b in rollout.blocks(rollout.supplied, K)]
    return task, {name: np.concatenate([b[name] for b in blocks]) for name in blocks[0]}


def weights(t, H):
    """The closed form, which shares nothing with the recursion."""
    return np.array([math.comb(H + i - 1, H) / math.comb(H + t, H + 1) for i in range(1, t + 1)])


def histories(mdp, run):
    """For each episode and visited cell: its earlier visits' weights, episodes and next states."""
    for k in range(0, K, 7):
        for h, s, a in np.ndindex(mdp.r.shape):
            visits = np.flatnonzero((run["states"][:k, h] == s) & (run["actions"][:k, h] == a))
            if len(visits):
                yield (k, h, s, a), weights(len(visits), mdp.H), visits, run["states"][visits, h + 1]


def padded(V):
    return np.concatenate([V, np.zeros_like(V[..., :1, :])], axis=-2)


def evaluated(terms, mdp, task, run):
    fixed = {"mdp": mdp, "task": task, "stationary": False}
    library = {name: getattr(quantities, name) for name in "SAH"}
    stand_ins = Declarations.of(None, find("q-learning"), fixed, library).stand_ins(run)
    program = Program(library, fixed, stand_ins=stand_ins)
    sizes = {"stage": mdp.H, "state": mdp.S, "action": mdp.A}
    return Pass(program, [program.add(x) for x in terms], sizes)(fixed | run)


@pytest.mark.parametrize("spec", MODELS)
@pytest.mark.parametrize("c", [0.5, 0.02])
def test_the_built_in_averages_its_targets(spec, c):
    mdp = load(spec).mdp
    _, run = record(mdp, QLearning, c=c)
    width, V = c * math.sqrt(mdp.H**3 * math.log(2 * mdp.r.size * K / DELTA)), padded(run["V"])
    assert (run["Q"][0] == mdp.H).all()
    assert (run["V"] == np.minimum(mdp.H, run["Q"].max(axis=3))).all()
    assert (run["policy"] == run["Q"].argmax(axis=3)).all()
    for (k, h, s, a), w, visits, arrivals in histories(mdp, run):
        bonuses = width / np.sqrt(np.arange(1, len(w) + 1))
        assert run["Q"][k, h, s, a] == pytest.approx(
            mdp.r[h, s, a] + w @ (V[visits, h + 1, arrivals] + bonuses)
        )
        assert run["bonus"][k, h, s, a] == pytest.approx(width / math.sqrt(len(w) + 1))


@pytest.mark.parametrize("spec", MODELS)
def test_the_plain_agent_plays_as_the_built_in_does(spec):
    mdp = load(spec).mdp
    (_, compiled), (_, plain) = record(mdp, QLearning), record(mdp, Plain)
    for name, expected in plain.items():
        np.testing.assert_allclose(compiled[name], expected, rtol=1e-12)


@pytest.mark.parametrize("spec", MODELS)
def test_the_terms_of_the_proof(spec):
    mdp = load(spec).mdp
    task, run = record(mdp, Tight)
    F, Z, B, radius = evaluated([notation.F, notation.Z, notation.B, notation.radius], mdp, task, run)
    V, V_star, L = padded(run["V"]), padded(mdp.V_star), math.log(2 * mdp.r.size * K / DELTA)
    for at, w, visits, arrivals in histories(mdp, run):
        _, h, s, a = at
        best = V_star[h + 1, arrivals]
        assert F[at] == pytest.approx(w @ (V[visits, h + 1, arrivals] - best))
        assert Z[at] == pytest.approx(w @ best - mdp.P[h, s, a] @ V_star[h + 1])
        assert radius[at] == pytest.approx((mdp.H - h - 1) * math.sqrt(w @ w * L / 2))
        assert B[at] == pytest.approx(radius[at])


@pytest.mark.parametrize(("c", "verdict"), [(0.2796, "held"), (0.279, "violated")])
def test_the_least_constant_at_two_stages(c, verdict):
    options = {"algorithm": f"q-learning:c={c}", "mdp": "random:S=2,A=2,H=2", "episodes": 5000}
    assert verify.run("ql-bonus-large", jobs=1, **options)["ql-bonus-large"].verdict == verdict


@pytest.mark.parametrize(("episodes", "verdict"), [(5400, "vacuous"), (5700, "held")])
def test_when_the_whole_bound_beats_the_worst_regret(episodes, verdict):
    results = verify.run("ql-regret-whole", mdp="random:S=2,A=2,H=2", episodes=episodes, jobs=1)
    assert results["ql-regret-whole"].verdict == verdict


def test_a_negative_constant_is_refused():
    with pytest.raises(verify.InputError, match="Make it 0 or more"):
        verify.run("ql-update", algorithm="q-learning:c=-1", jobs=1)


def test_its_page_names_each_lemma():
    page = (ROOT / "docs/catalogue/q-learning.md").read_text()
    assert set(re.findall(r"`(ql-[\w-]+)`", page)) == {id for id in catalogue() if id.startswith("ql-")}


def test_a_long_run_in_single_precision_raises_no_alarm():
    """On this run the roundings of Q add up to 3e-4."""
    options = {"mdp": "random:S=2,A=3,H=2,seed=1680788314", "seed": 1383054645, "episodes": 50_000}
    results = verify.run(algorithm="q-learning/SinglePrecision", runs=1, jobs=1, **options)
    assert results["ql-recursion-on-q"].checks > 0
    assert [lemma.id for lemma in results.lemmas if lemma.failed] == []
