"""Gymnasium's tables, against QuantEcon, a plain recursion and the environments' own steps."""

import sys
from functools import cache
from types import SimpleNamespace

import gymnasium
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from verify.base.errors import InputError
from verify.instances import from_gym, load

quick = settings(derandomize=True, database=None, deadline=None, max_examples=150)
TABLES = [name for name, spec in gymnasium.registry.items() if "toy_text" in str(spec.entry_point)]
TABLES.remove("Blackjack-v1")
TAXI, CLIFF = (
    next(name for name in TABLES if name.startswith(f"{stem}-")) for stem in ("Taxi", "CliffWalking")
)


def worth(instance):
    return instance.scale * instance.mdp.optimal_value + instance.offset


def quantecon_value(env, H):
    """Every step that terminates leads to one added state."""
    from quantecon.markov import DiscreteDP, backward_induction

    S, A = len(env.P), len(env.P[0])
    Q, R = np.zeros((S + 1, A, S + 1)), np.zeros((S + 1, A))
    Q[S, :, S] = 1
    for s, a in np.ndindex(S, A):
        for p, following, reward, terminated in env.P[s][a]:
            Q[s, a, S if terminated else following] += p
            R[s, a] += p * reward
    with pytest.warns(UserWarning, match="beta=1"):
        problem = DiscreteDP(R, Q, 1)
    return env.initial_state_distrib @ backward_induction(problem, H)[0][0, :S]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        *((name, {}) for name in TABLES),
        ("FrozenLake-v1", {"map_name": "8x8", "is_slippery": False}),
        ("FrozenLake-v1", {"desc": ["SFS", "HFG"], "reward_schedule": (5, -3, -0.5), "success_rate": 0.8}),
        (TAXI, {"is_rainy": True}),
    ],
)
def test_optimal_values_agree_with_quantecon(name, options):
    spec = ",".join([f"gym:{name},H=30", *(f"{key}={value}" for key, value in options.items())])
    instance, env = load(spec, stationary=True), gymnasium.make(name, **options)
    assert worth(instance) == pytest.approx(quantecon_value(env.unwrapped, 30), abs=1e-9)
    assert worth(from_gym(env, 30)) == worth(load(instance.name)) == worth(instance)


@pytest.mark.parametrize(
    ("spec", "value"),
    [
        ("gym:FrozenLake-v1,H=20", 0.199132700834863),
        ("gym:FrozenLake-v1,H=100", 0.744190287829270),
        (f"gym:{CLIFF},H=100", -13),  # the 13 steps along the edge
        (f"gym:{CLIFF},H=100,start=35", -1),
    ],
)
def test_known_optimal_values(spec, value):
    assert worth(load(spec)) == pytest.approx(value, rel=1e-11)


def test_frozen_lake_needs_no_added_state_or_scale():
    instance = load("gym:FrozenLake-v1,H=20")
    assert (instance.mdp.r.shape, instance.scale, instance.offset) == ((20, 16, 4), 1, 0)


def test_taxi_is_stored_once_and_sparse():
    instance = load(f"gym:{TAXI},H=50")
    assert (instance.mdp.r.shape, instance.source_sizes) == ((51, 501, 6), (500, 6, 50))
    assert len(instance.mdp.rows.targets) == 500 * 6 + 300 * 6


def test_the_optimal_policy_earns_its_value_in_the_environment_itself():
    instance, env = load(f"gym:{TAXI},H=25"), gymnasium.make(TAXI)
    for seed in range(10):
        state, total = env.reset(seed=seed)[0], 0
        promised = instance.scale * instance.mdp.V_star[1, state] + instance.offset
        for Q in instance.mdp.Q_star[1:]:
            state, reward, terminated, _, _ = env.step(int(Q[state].argmax()))
            total += reward
            if terminated:
                break
        assert total == pytest.approx(promised)


@st.composite
def tables(draw):
    S, A = draw(st.integers(1, 4)), draw(st.integers(1, 2))
    outcome = st.tuples(st.integers(0, S - 1), st.integers(-2, 3), st.booleans())
    row = st.sampled_from([[1.0], [0.25, 0.75], [0.5, 0.0, 0.5]])
    P = {s: {a: [(p, *draw(outcome)) for p in draw(row)] for a in range(A)} for s in range(S)}
    start = draw(st.sampled_from([np.eye(S)[0], np.full(S, 1 / S)]))
    return SimpleNamespace(P=P, initial_state_distrib=start)


@quick
@given(tables(), st.integers(1, 4))
def test_any_table_keeps_its_optimal_value(env, H):
    @cache
    def V(h, s):
        rows = env.P[s].values()
        return (
            0
            if h == H
            else max(sum(p * (r + (not end) * V(h + 1, t)) for p, t, r, end in row) for row in rows)
        )

    instance = from_gym(env, H)
    assert worth(instance) == pytest.approx(sum(p * V(0, s) for s, p in enumerate(env.initial_state_distrib)))
    assert instance.mdp.stationary and np.allclose(instance.mdp.P.sum(axis=3), 1)
    assert (instance.source_sizes or np.roll(instance.mdp.r.shape, -1).tolist())[0] == len(env.P)


@quick
@given(
    st.lists(
        st.lists(st.sampled_from([0, 1, -1, 0.5, np.nan, None, "x"]), min_size=3, max_size=4), max_size=2
    )
)
def test_any_row_is_read_or_refused_with_its_place(row):
    try:
        instance = from_gym(SimpleNamespace(P={0: {0: row}}), 2, start=0)
    except InputError as error:
        assert "P[0][0]" in str(error)
    else:
        assert np.allclose(instance.mdp.P.sum(axis=3), 1) and np.isfinite(worth(instance))


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("gym:Blackjack-v1,H=5", "no transition table"),
        (f"gym:{TAXI},H=5,fickle_passenger=true", "steps that the transition table lacks"),
        ("gym:FrozenLake-v0,H=5", "Did you mean 'FrozenLake-v1'"),
        ("gym:FrozenLake-v1", "as in H=20"),
        ("gym:H=5", "not named"),
        ("gym:FrozenLake-v1,H=5,slippery=false", "Did you mean 'is_slippery'"),
        ("gym:FrozenLake-v1,H=5,is_slippery=no", "true or false"),
        ("gym:FrozenLake-v1,H=5,map_name=9x9", "Check its options"),
        ("gym:FrozenLake-v1,H=5,success_rate=2", "holds the probability -0.5"),
        (f"gym:{TAXI},H=50000", "the limit"),
    ],
)
def test_what_cannot_be_modelled_is_refused(spec, message):
    with pytest.raises(InputError, match=message):
        load(spec)


def test_a_wrapper_that_the_table_misses_is_refused():
    with pytest.raises(InputError, match="TransformReward"):
        from_gym(gymnasium.wrappers.TransformReward(gymnasium.make("FrozenLake-v1"), lambda r: 2 * r), 5)


def test_a_missing_extra_names_its_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "gymnasium.envs.registration", None)
    with pytest.raises(InputError, match=r'pip install "\.\[gym\]"'):
        load("gym:FrozenLake-v1,H=5")
