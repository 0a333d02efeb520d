"""`verify inspect`."""

import json

import numpy as np
import pytest
from click.testing import CliRunner

from verify.base.errors import InputError
from verify.cli.inspect import command
from verify.inspection import inspect
from verify.instances import from_arrays, load


def shown(*arguments):
    return CliRunner().invoke(command, ["--mdp", *arguments], catch_exceptions=False).output


def test_json_gives_sizes_and_value():
    found = json.loads(shown("gym:FrozenLake-v1,H=20", "--json"))
    assert (found["S"], found["A"], found["H"]) == (16, 4, 20)
    assert found["optimal_value"] == pytest.approx(0.199132700834863, abs=1e-14)
    assert found["coverability"]["exact"] and found["complete"] is found["linear"] is None


def test_a_reduced_model_is_shown_in_its_own_terms(tmp_path):
    np.savez(path := tmp_path / "m.npz", P=np.eye(2)[:, None], r=[[-4], [8]], start=[0.75, 0.25])
    found = json.loads(shown(f"{path},H=5", "--json"))
    assert (found["S"], found["H"], found["reduced"]) == (2, 5, {"S": 3, "A": 1, "H": 6})
    assert found["optimal_value"] == pytest.approx(5 * (0.75 * -4 + 0.25 * 8))
    text = shown(f"{path},H=5")
    assert "S=2, A=1, H=5 (reduced to S=3, A=1, H=6)" in text and "12 v - 20" in text


def test_the_chain_can_cover_every_cell_of_its_last_stage():
    assert "12 (exact), over all policies" in shown("chain:H=6,A=2")


def test_a_class_is_measured_and_its_fault_is_named():
    found = inspect(load("many-arms:A=5"))
    assert found.complete.holds and found.coverability.value == 5 and found.bellman_eluder_dimension.exact
    assert inspect(load("many-arms:A=5"), eps=1).bellman_eluder_dimension.value == 0
    assert "no: the backup of F[2][0] is not in F[1]" in shown("incomplete")


def test_features_are_judged():
    linear = load("simplex")
    assert inspect(linear).linear.holds and inspect(load("typed")).linear_values.holds
    other = from_arrays(linear.mdp.P, linear.mdp.r, features=linear.features[::-1])
    assert "misses the transitions" in inspect(other).linear.witness


def test_the_scale_must_be_positive():
    with pytest.raises(InputError, match="positive"):
        inspect(load("random"), eps=float("nan"))
