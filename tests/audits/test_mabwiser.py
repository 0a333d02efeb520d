"""The findings on mabwiser 2.7.4: through the adapters, and then on the bare library."""

import numpy as np
import pytest
from mabwiser.mab import MAB, LearningPolicy

from verify.results.baseline import Baseline


def test_the_default_instances_show_that_ucb1_scores_an_unpulled_arm_as_zero(audit):
    found = audit("audit_ucb1.py")
    assert "First broken step: ucb-greedy" in found.outputs[0]
    assert "A guarantee failed too: ucb-optimism" in found.outputs[0]
    first = found.results[0]["ucb-optimism"].violation.first
    assert (first.at["episode"], first.rhs) == (1, 0)


def test_ucb1_gets_a_baseline_once_each_arm_is_pulled_first(audit):
    baseline = Baseline.load(audit("audit_ucb1.py").folder / "ucb1.json")
    assert not baseline.accepted
    for id in ("ucb-index", "ucb-greedy", "ucb-value", "ucb-optimism", "ucb-missed-rounds"):
        assert baseline.verdicts[id] == "held", id


@pytest.mark.parametrize("reward", [0.0, 0.1, 1.0])
def test_bare_ucb1_never_leaves_its_first_arm(reward):
    mab = MAB([0, 1], LearningPolicy.UCB1())
    mab.fit([], [])
    for _ in range(100):
        mab.partial_fit([mab.predict()], [reward])
    assert mab.cold_arms == [1]
    assert mab.predict_expectations()[1] == 0


def test_bare_ucb1_has_its_documented_indices_once_each_arm_was_pulled():
    mab = MAB([0, 1], LearningPolicy.UCB1(alpha=1.5))
    mab.fit([0, 1], [1, 0.25])
    mab.partial_fit([0], [0])
    documented = np.array([0.5, 0.25]) + 1.5 * np.sqrt(2 * np.log(3) / np.array([2, 1]))
    assert list(mab.predict_expectations().values()) == pytest.approx(documented)


def test_the_default_instances_show_that_linucb_starts_uninverted(audit):
    found = audit("audit_linucb.py")
    assert "First broken step: oful-index" in found.outputs[0]
    worst = found.results[0]["oful-index"].violation.worst
    assert worst.algorithm.endswith(f"ridge={worst.lhs / worst.rhs:.0f}")
    assert found.results[0]["oful-index"].violation.first.at["episode"] == 0


def test_linucb_gets_a_baseline_at_its_default_ridge(audit):
    found = audit("audit_linucb.py")
    baseline = Baseline.load(found.folder / "linucb.json")
    assert not baseline.accepted and LearningPolicy.LinUCB().l2_lambda == 1
    assert {baseline.verdicts[id] for id in ("oful-index", "oful-greedy", "oful-value")} == {"held"}
    assert "owes no probability" in found.results[1]["oful-optimism"].reason


@pytest.mark.parametrize("ridge", [0.25, 1, 4])
def test_bare_linucb_is_off_by_its_ridge_until_an_arm_is_trained(ridge):
    mab = MAB(["trained", "untrained"], LearningPolicy.LinUCB(alpha=1, l2_lambda=ridge))
    mab.fit(["trained"], [1], [[1.0, 0.0]])
    scores = mab.predict_expectations([[1.0, 0.0]])
    documented = 1 / np.sqrt(ridge)
    assert scores["untrained"] == pytest.approx(ridge * documented)
    assert scores["trained"] == pytest.approx(1 / (1 + ridge) + 1 / np.sqrt(1 + ridge))


def test_bare_linucb_never_tries_the_better_arm_under_a_small_ridge():
    mab = MAB([0, 1], LearningPolicy.LinUCB(alpha=1, l2_lambda=0.01))
    mab.fit([], [], np.empty((0, 1)))
    for _ in range(100):
        arm = mab.predict([[1.0]])
        mab.partial_fit([arm], [(0.2, 1.0)[arm]], [[1.0]])
    assert mab.cold_arms == [1]
