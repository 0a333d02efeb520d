"""The tabular generators, and the text that names an instance."""

import resource
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import find, given, settings
from hypothesis import strategies as st

from verify.base.errors import InputError
from verify.instances import generated, kind_of, load, specs, tabular, with_setting

quick = settings(derandomize=True, database=None, deadline=None, max_examples=120)


def assert_valid(mdp):
    bounds, targets, probabilities, _ = mdp.rows
    assert (probabilities > 0).all() and np.allclose(mdp.P.sum(axis=3), 1, rtol=0, atol=1e-12)
    assert (np.delete(np.diff(targets), bounds[1:-1] - 1) > 0).all()
    assert 0 <= mdp.r.min() <= mdp.r.max() <= 1 and 0 <= mdp.start < mdp.S


@quick
@given(specs())
def test_every_drawn_instance_is_valid_and_its_name_builds_it_again(spec):
    instance = load(spec)
    assert_valid(instance.mdp)
    again = load(instance.name, seed=12345)
    assert (again.name, again.kind) == (instance.name, kind_of(spec))
    assert np.array_equal(again.mdp.P, instance.mdp.P) and np.array_equal(again.mdp.r, instance.mdp.r)


@quick
@given(tabular.specs())
def test_every_tabular_generator_can_be_stationary(spec):
    mdp = load(load(spec, stationary=True).name).mdp
    assert_valid(mdp)
    assert (mdp.P == mdp.P[0]).all() and (mdp.r == mdp.r[0]).all()


def test_specs_shrink_to_the_smallest_instance():
    assert find(tabular.specs(), lambda spec: True, settings=quick) == "random:S=1,A=1,H=1,seed=0"


def test_no_two_generators_share_a_name():
    names = [name for module in generated.modules() for name in module.GENERATORS]
    assert sorted(names) == sorted(set(names) - {"gym", "file", "arrays"})


def test_random_instances_vary_with_stage_and_seed():
    mdps = [load("random", seed=seed).mdp for seed in range(8)]
    assert all((mdp.P > 0).all() and not np.allclose(mdp.P[0], mdp.P[1]) for mdp in mdps)
    assert not any(mdp.stationary for mdp in mdps)
    assert len({mdp.optimal_value for mdp in mdps}) == 8 and len({mdp.start for mdp in mdps}) > 1


def test_a_large_sparse_model_stores_only_its_successors():
    mdp = load("sparse:S=50000,A=2,H=3,successors=3").mdp
    assert len(mdp.rows.targets) == 50000 * 2 * 3 * 3
    assert not mdp.stationary and "P" not in vars(mdp)


@pytest.mark.parametrize(("H", "A"), [(1, 2), (6, 2), (4, 3)])
def test_uniform_play_solves_the_chain_with_probability_one_in_A_to_the_H(H, A):
    mdp = load(f"chain:H={H},A={A}").mdp
    V = np.zeros(H)
    for h in reversed(range(H)):
        V = (mdp.r[h] + mdp.P[h] @ V).mean(axis=1)
    assert (mdp.optimal_value, V[0]) == (1, pytest.approx(A**-H))


@pytest.mark.parametrize("spec", ["chain", "gamble", "flat", "bandit", "bandit:gap=0.1", "riverswim"])
def test_the_best_first_action_varies_with_the_seed(spec):
    assert len({load(spec, seed=seed).mdp.Q_star[0, 0].argmax() for seed in range(12)}) > 1


@pytest.mark.parametrize(
    ("spec", "value"),
    [
        ("gamble:H=10,A=1", 0.5 * 9),
        ("gamble:H=5,A=3,p=0.2", 0.2 * 4),
        ("flat", 2),
        ("flat:S=3,A=4,H=5,low=0.9", 5),
        ("bandit:gap=0.2", 0.6),
        ("riverswim:S=3,H=2", 2 * 0.005),  # the far bank is out of reach
        ("riverswim:S=2,H=2", 0.6 + 0.4 * 0.005),
    ],
)
def test_optimal_values_that_follow_from_the_definitions(spec, value):
    assert load(spec).mdp.optimal_value == pytest.approx(value)


def test_the_safe_action_of_the_gamble_is_slightly_worse():
    assert sorted(load("gamble:H=11").mdp.Q_star[0, 0]) == pytest.approx([4.5, 5])


@pytest.mark.parametrize("stationary", [False, True])
@pytest.mark.parametrize(("S", "A", "H"), [(4, 2, 5), (4, 3, 3), (9, 2, 9), (12, 3, 6), (30, 2, 4)])
def test_each_needle_is_a_distinct_cell_that_can_be_reached(S, A, H, stationary):
    _, _, cells, prize = tabular.haystack(S, A, H, stationary)
    spec = f"needle:S={S},A={A},H={H},stationary={stationary}"
    mdps = [load(f"{spec},eps=0.25,index={i}").mdp for i in range(cells)]
    assert [mdp.optimal_value for mdp in mdps] == pytest.approx([0.75 * prize] * cells)
    assert len({mdp.P.tobytes() for mdp in mdps}) == cells
    assert load(f"{spec},eps=0").mdp.optimal_value == pytest.approx(0.5 * prize)


@pytest.mark.parametrize(
    ("spec", "changed"),
    [
        ("random", "random:H=3"),
        ("random: H = 7, S=2,", "random:H=3,S=2"),
        ("gym:FrozenLake-v1,desc=[SF,FG]", "gym:FrozenLake-v1,desc=[SF,FG],H=3"),
        ("C:/a, b=c/m.NPZ,H=9", "C:/a, b=c/m.NPZ,H=3"),
    ],
)
def test_with_setting_changes_one_setting(spec, changed):
    assert with_setting(spec, "H", 3) == changed


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("randon:S=3", "Did you mean 'random'"),
        ("random:s=3", "Did you mean 'S'"),
        ("random:S=2.5", "a whole number"),
        ("random:S=0", "S is 0. Make it at least 1"),
        ("random:S=2,S=3", "set twice"),
        ("random:5", "name=value"),
        ("random:seed=-1", "at least 0"),
        ("random:stationary=maybe", "true or false"),
        ("gamble:p=nan", "a finite number"),
        ("gamble:p=2", "from 0 to 1"),
        ("needle:index=4", "Choose 0 to 3"),
        ("needle:A=1", "A >= 2"),
        ("model.csv", "must end in .npz or .json"),
        ("random:S=10000000", "the limit is 20,000,000"),
        ("random:S=100000", "the limit is 50,000,000"),
        ("chain:H=50000", "the limit"),
        ("flat:H=1e9", "the limit is 100,000"),
        ("complete:n=1e9", "the limit"),
        ("typed:d=1e6", "the limit"),
        ("needle:stationary=true,S=1e30", "the limit"),
    ],
)
def test_a_bad_name_is_refused_with_its_cure(spec, message):
    with pytest.raises(InputError, match=message) as caught:
        load(spec)
    assert str(caught.value).startswith(f"{spec}: ")


def test_a_model_that_exceeds_the_memory_at_hand_is_an_input_error():
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9))

    code = "from verify.instances import load; load('sparse:S=1e6,A=2,H=10,successors=2')"
    result = subprocess.run([sys.executable, "-c", code], preexec_fn=cap, capture_output=True, text=True)
    assert "InputError" in result.stderr.splitlines()[-1] and "does not fit in memory" in result.stderr


values = st.sampled_from(
    ["0", "1", "2", "3", "4", "-1", "0.5", "1e30", "1e-320", "nan", "true", "", "x", "²"]
)


@st.composite
def near_specs(draw):
    generator = draw(st.sampled_from(sorted(generated.generators())))
    names = [*(generated.generators()[generator].__kwdefaults__ or ()), "seed"]
    pairs = draw(st.dictionaries(st.sampled_from(names), values, max_size=3))
    return f"{generator}:" + ",".join(f"{name}={value}" for name, value in pairs.items())


@settings(quick, max_examples=500)
@given(
    near_specs() | st.text(max_size=20) | st.lists(st.sampled_from([*"=,:[ \0H", "gym", ".npz"])).map("".join)
)
def test_any_text_gives_a_valid_instance_or_an_input_error(spec):
    try:
        instance = load(spec)
    except InputError as error:
        assert spec in str(error)
    else:
        assert_valid(instance.mdp)


def test_the_manual_lists_every_generator_with_its_defaults():
    page = (Path(__file__).parents[2] / "docs" / "mdps.md").read_text(encoding="utf-8")
    names = [load(generator).name.removesuffix("seed=0")[:-1] for generator in generated.generators()]
    assert [name for name in names if f"`{name}`" not in page] == []
