"""A recursion over the visits to each cell, against a replay of the run."""

import numpy as np
import pytest

from verify import InputError, recursion
from verify import quantities as q
from verify.claims.evaluate import Pass, Program
from verify.claims.printing import text
from verify.instances import load

K = 120


def random_run(mdp):
    """Any arrays of the right shapes will do, since the terms only read them."""
    rng = np.random.default_rng(0)
    policy, states = rng.integers(mdp.A, size=(K, mdp.H, mdp.S)), rng.integers(mdp.S, size=(K, mdp.H + 1))
    actions = np.take_along_axis(policy, states[:, :-1, None], 2)[..., 0]
    V = rng.random((K, mdp.H, mdp.S))
    return {"k": np.arange(K), "states": states, "actions": actions, "policy": policy, "V": V}


def in_blocks(terms, mdp, run):
    fixed = {"mdp": mdp, "stationary": False}
    program = Program({"A": q.A, "H": q.H}, fixed)
    sizes = {"stage": mdp.H, "state": mdp.S, "action": mdp.A}
    evaluate = Pass(program, [program.add(x) for x in terms], sizes)
    cuts = [slice(0, 1), slice(1, 8), slice(8, 90), slice(90, None)]
    parts = [evaluate(fixed | {name: x[cut] for name, x in run.items()}) for cut in cuts]
    return [np.concatenate(part) for part in zip(*parts, strict=True)]


def replayed(mdp, run):
    """Q-learning's table before each episode, and after the last."""
    Q, N = mdp.H - mdp.Q_star, np.zeros(mdp.r.shape)
    tables = [Q.copy()]
    for states, actions, V in zip(run["states"], run["actions"], run["V"], strict=True):
        for h in range(mdp.H):
            at = h, states[h], actions[h]
            N[at] += 1
            later = V[h + 1, states[h + 1]] if h + 1 < mdp.H else 0
            Q[at] += (mdp.r[at] + later - Q[at]) / (N[at] + 1)
        tables.append(Q.copy())
    return np.array(tables)


@pytest.mark.parametrize(
    "spec", ["random:S=3,A=2,H=4", "random:S=1,A=1,H=1", "random:S=90,A=4,H=2", "random:S=2,A=5,H=3"]
)
def test_the_table_and_its_picks_agree_with_a_replay(spec):
    mdp = load(spec).mdp
    run, t = random_run(mdp), q.over_visits(lambda t: t + 1)

    def step(Q):
        return Q + (q.r + q.arrived(q.V_hat) - Q) / (t + 2)

    table = q.over_visits(step, first=q.H - q.Q_star)
    after = recursion(lambda Q: q.visited(step(Q)), q.visited(q.H - q.Q_star), per=q.cell)
    whole, played, visited, updated = in_blocks([table, q.played(table), q.visited(table), after], mdp, run)
    expected = replayed(mdp, run)
    at = np.arange(K)[:, None], np.arange(mdp.H), run["states"][:, :-1], run["actions"]
    assert whole == pytest.approx(expected[:-1])
    assert played == pytest.approx(np.take_along_axis(expected[:-1], run["policy"][..., None], 3)[..., 0])
    assert visited == pytest.approx(expected[:-1][at])
    assert updated == pytest.approx(expected[1:][at])


def test_counting_the_visits_gives_N():
    mdp = load("random:S=3,A=2,H=3").mdp
    counted, N = in_blocks([q.over_visits(lambda t: t + 1), q.N], mdp, random_run(mdp))
    assert (counted == N).all()


def test_it_is_printed_as_written():
    assert text(q.over_visits(lambda y: y / 2 + q.r, q.H)) == "over_visits(y -> y / 2 + r, from H)"


def test_a_mistake_is_explained():
    with pytest.raises(InputError, match="cannot start from V_hat"):
        q.over_visits(lambda y: y + 1, first=q.V_hat)
    with pytest.raises(InputError, match="one number a cell"):
        q.over_visits(lambda y: y + q.p_hat)
    with pytest.raises(InputError, match="a function of the earlier value"):
        q.over_visits(q.r)
