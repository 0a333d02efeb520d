"""Ties count as equal wherever a lemma has a jump, and nothing else does."""

import numpy as np
import pytest

import verify as v
from verify import Inputs, Lemma, ceil, floor, integer, real, recursion, select
from verify import quantities as q

MDP = "random:S=2,A=2,H=2"
RUNS = v.Runs("ucbvi", mdp=MDP, episodes=30)
n, x = integer(0, 100), real(0, 1)


def judged(statement, **fields):
    return v.run(Lemma("claim", statement, **fields), jobs=1)["claim"]


def at(point, statement):
    return judged(statement, over=Inputs(examples=[point]))


class Single:
    family, value_cap = "ucbvi", 2

    def __init__(self, task):
        self.shape = task.H, task.S

    def plan(self):
        return v.Plan(policy=np.zeros(self.shape, int), V=np.ones(self.shape, np.float32))

    def observe(self, states, actions):
        pass


OF_SINGLE = v.Runs("ucbvi", algorithm=Single, mdp=MDP, episodes=30)


def test_in_the_step_of_a_recursion():
    tenth = 0.1 + 0 * q.k  # three of them come to more than 0.3 in floats
    level = recursion(lambda y: select(y + tenth <= 0.3, y + tenth, 0))
    assert judged(10 * level == q.k + 1 - 4 * floor((q.k + 1) / 4), over=RUNS).verdict == "held"
    assert judged(level <= 0.25, over=RUNS).violations == 7


def test_in_an_assumption():
    assert judged(q.k <= -1, assumes=[q.H / 98 * 49 >= 1], over=RUNS).verdict == "violated"
    assert judged(q.k <= -1, assumes=[q.H / 98 * 49 < 1], over=RUNS).verdict == "skipped"


def test_an_assumption_about_a_cap_that_is_one_number():
    assert judged(q.k >= 0, assumes=[q.value_cap <= 2], over=OF_SINGLE).verdict == "held"
    assert judged(q.k >= 0, assumes=[q.value_cap < 2], over=OF_SINGLE).verdict == "skipped"


@pytest.mark.parametrize("zero", [q.H / 20 + 0.2 - 0.3, 1 - floor(q.H / 98 * 49)], ids=["sum", "floor"])
def test_a_trivial_bound_that_is_above_only_by_rounding(zero):
    assert judged(-q.k <= 0, trivial=zero, over=RUNS).verdict == "vacuous"
    assert judged(-q.k <= 0, trivial=zero + 1e-9, over=RUNS).verdict == "held"


@pytest.mark.parametrize("rounded", [floor, ceil])
def test_a_large_whole_number_is_rounded_to_itself(rounded):
    large = 10**15 + q.k
    assert judged(rounded(large) - large <= 100, over=RUNS).min_slack == 100
    assert judged(1 / rounded(q.k / 3 - q.k / 3) >= 1, over=RUNS).violations == 0


def test_only_a_jump_that_reads_float32_has_its_room():
    half = (q.k + 10**6) / 2
    assert judged(q.V_hat + floor(half) - half <= 1, over=OF_SINGLE).min_slack == 0
    assert judged(q.V_hat <= 0, where=half > 500_000, over=OF_SINGLE).violations == 29 * 4
    assert judged(q.V_hat <= 0, where=q.V_hat == 1 + 1e-7, over=OF_SINGLE).violations == 30 * 4


def test_a_small_threshold_on_a_quantity_is_no_tie():
    @v.quantity
    def tail(n):
        return 0.5**n

    found = judged(n >= 100, where=tail <= 1e-30)
    assert (found.verdict, found.checks) == ("held", 1)


def test_the_ratio_leaves_out_a_tie_that_passed_in_a_later_relation():
    t = v.index(2)
    found = at({t: [1, 2]}, [t <= 4, t <= 2 - t])
    assert (found.violations, found.max_ratio) == (1, None)
    assert at({t: [1, 2]}, [t <= 4, t <= 1]).max_ratio == 2


@pytest.mark.parametrize("infinite", [-v.log(x), 1 / x, x**-2], ids=["log", "quotient", "power"])
def test_a_condition_on_an_infinite_side_is_decided(infinite):
    assert at({x: 0}, v.indicator(infinite > 5) <= 0).verdict == "violated"
    assert at({x: 0}, infinite <= 5).min_slack == -np.inf


def test_a_negative_side_below_an_infinite_one_gives_no_constant():
    assert at({x: 0}, x - 1 <= 1 / x).best_constant is None


@pytest.mark.parametrize("base", [0, 1])
def test_any_power_of_0_or_1_is_exact(base):
    assert at({x: base}, (x + 1) / 3 < (x**1.5 + 1) / 3 + 0.1 - 0.1).verdict == "violated"


def test_an_undefined_side_fails_beside_a_tie_that_stays_open():
    a = real(-2, 2, episode=2)
    assert at({a: [2, 2]}, v.sqrt(a) < v.sqrt(a)).verdict == "inconclusive"
    found = at({a: [-2, 2]}, v.sqrt(a) < v.sqrt(a))
    assert (found.verdict, found.violations) == ("violated", 1)


@pytest.mark.parametrize("rounded", [floor, ceil])
def test_infinity_is_rounded_to_itself(rounded):
    assert at({x: 0}, (x + 1) / 3 - 1 / 3 < 1 / rounded(v.log(x))).verdict == "violated"


def test_repeats_of_irrational_numbers():
    c = integer(0, 2, episode=3)
    repeats = v.repeats(v.e + c)
    assert at({c: [2, 0, 1]}, repeats / 3 < 0.1 * repeats + repeats).violations == 3
    assert at({c: [2, 0, 2]}, repeats <= 0).violations == 1


def test_a_large_entry_of_a_table_widens_no_other_tolerance():
    table = q.over_visits(lambda y: 1e3 * y / 7 + 0.1, first=0.3)
    assert judged(table <= 0.2, over=RUNS).violations == 30 * 8


def test_an_example_alone_keeps_to_the_range_of_its_variable():
    with pytest.raises(v.InputError, match="outside its range"):
        at({x: 2}, x <= 1)
