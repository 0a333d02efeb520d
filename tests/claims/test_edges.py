"""The judge where an event is in doubt, a condition is half sure, or a side is infinite or 0."""

import pytest

import verify as v
from verify import Inputs, Lemma, floor, real
from verify import quantities as q

RUNS = v.Runs("ucbvi", mdp="random:S=3,A=2,H=3", episodes=30)
a, b = real(0, 2, episode=2), real(0, 1, episode=2)
TIE = q.gap + 1e-14 > q.gap  # true, and floats cannot be sure of it


def judged(statement, **fields):
    return v.run(Lemma("claim", statement, **fields), jobs=1)["claim"]


@pytest.mark.parametrize(
    "event",
    [
        Lemma("undecided", q.k <= -1, where=TIE, over=RUNS),
        Lemma("forgiven", q.k + 0.5 <= floor(q.gap + 1e-14 - q.gap), over=RUNS),
    ],
    ids=lambda x: x.id,
)
def test_a_failure_after_an_event_that_is_in_doubt_refutes_nothing(event):
    assert judged(q.k <= -1, given=event, over=RUNS).verdict == "inconclusive"


def test_one_sure_operand_decides_a_condition():
    assert judged(q.k <= -1, where=(q.k >= 0) | TIE, over=RUNS).violations == 30
    assert judged(q.k <= -1, where=~((q.k < 0) & TIE), over=RUNS).violations == 30
    assert judged(q.k <= -1, where=(q.k >= 0) & TIE, over=RUNS).verdict == "inconclusive"


def test_there_is_no_best_constant_if_any_failure_has_a_right_side_of_0():
    assert judged(a <= b, over=Inputs(examples=[{a: [2, 0.001], b: [1, 0]}])).best_constant is None
    assert judged(a <= b, over=Inputs(examples=[{a: [2, 0], b: [1, 0]}])).best_constant == 2


def test_an_infinite_side_counts_beside_a_certified_violation():
    assert judged(3 / b <= b, over=Inputs(examples=[{b: [0, 1]}])).violations == 2


def test_a_cell_is_a_whole_number():
    assert judged(q.cell < q.cell, over=RUNS).violations == 90
