"""UCB against the printed formula, and the quantities of a bandit against plain counts."""

from types import SimpleNamespace

import numpy as np
import pytest
from verify.lemmas.bandit.family.agent import UCB

import verify
from verify.quantities.bandit import earned


def test_the_kernels_follow_the_printed_index():
    rng, paid = np.random.default_rng(0), [[], [], []]
    agent = UCB(verify.Task(1, 3, 1, 500, 0.1, 0, None, rng))
    for _ in range(500):
        indices = [
            np.mean(x) + np.sqrt(2 * np.log(2 * 500 * 3 / 0.1) / len(x)) if x else np.inf for x in paid
        ]
        plan = agent.plan()
        arm = plan.policy[0, 0]
        assert plan.Q[0, 0] == pytest.approx(indices)
        assert plan.V[0, 0] == plan.Q[0, 0, arm] == plan.Q.max()
        paid[arm].append(float(rng.random() < [0.2, 0.8, 0.5][arm]))
        agent.observe([0, 0], [arm], paid[arm][-1:])
    assert np.argmax([len(x) for x in paid]) == 1


def test_earnings_exclude_the_current_round_and_carry_across_blocks():
    rng, memory = np.random.default_rng(1), SimpleNamespace()
    arms, rewards = rng.integers(3, size=(20, 1)), rng.random((20, 1))
    found = np.concatenate(
        [earned.function(3, arms[b], rewards[b], memory) for b in (slice(7), slice(7, 20))]
    )
    expected = [[rewards[:k][arms[:k] == a].sum() for a in range(3)] for k in range(20)]
    assert found[:, 0, 0] == pytest.approx(np.array(expected))


def test_the_printed_theorem_is_live_and_its_waterfall_rises():
    result = verify.run("ucb-regret", mdp="bandit:A=2,gap=0.5", episodes=20_000)["ucb-regret"]
    totals = [bar.total for bar in result.waterfall.bars]
    assert result.verdict == "held" and totals == sorted(totals)
    assert totals[-1] == pytest.approx(4 + 8 * np.sqrt(2 * 20_000 * np.log(2 * 20_000 * 2 / 0.05)))


class KnowsRewards(UCB):
    learns_rewards = False


@pytest.mark.parametrize(
    ("algorithm", "mdp", "message"),
    [("ucb", "random:S=2", "one state and one stage"), (KnowsRewards, "bandit", "learns its rewards")],
)
def test_a_run_that_is_no_bandit_is_explained(algorithm, mdp, message):
    with pytest.raises(verify.InputError, match=message):
        verify.run("ucb-optimism", algorithm=algorithm, mdp=mdp, episodes=10)
