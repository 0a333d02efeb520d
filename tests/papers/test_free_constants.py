"""Q-learning and Lin-UCBVI, whose proofs leave the constant of the bonus free: shown, declared or neither."""

from dataclasses import replace

import numpy as np
import pytest
from verify.lemmas.linear.family import variants as linear
from verify.lemmas.linear.family.beta import Regression, finite_beta, finite_risk
from verify.lemmas.linear.family.bugs import UndefinedFirstBonus
from verify.lemmas.q_learning.family import variants as tabular

from verify.campaign.workers import Workers
from verify.commands.check_family import cause
from verify.commands.run import run
from verify.loading.catalogue import select
from verify.loading.families import find
from verify.loading.subject import Subject
from verify.quantities.ridge_regression import beta, width
from verify.results.records import Settings

MDPS = {"q-learning": "random:S=2,A=2,H=2", "lin-ucbvi": "simplex:S=4,A=3,H=2,d=2"}


def checked(algorithm, episodes=2000, blind=False, mdp=None, runs=1):
    subject = replace(Subject.of(algorithm), blind=blind)
    settings = Settings(mdp=mdp or MDPS[subject.family.name], episodes=episodes, runs=runs)
    return run(settings, subject=subject, workers=Workers(1), explore=False)


def violated(results):
    return {lemma.id for lemma in results.lemmas if lemma.failed}


@pytest.mark.parametrize(
    ("algorithm", "ids"),
    [
        ("q-learning:c=0.9", ["ql-value-backup", "ql-bonus-large", "ql-stage-recursion", "ql-regret-any"]),
        ("q-learning/HiddenConstant", ["ql-value-backup", "ql-bonus-small", "ql-regret-any"]),
        ("lin-ucbvi:bonus_scale=2", ["lin-value-backup", "lin-bonus-dominates", "lin-episode-recursion"]),
        ("lin-ucbvi/LearnsRewards", ["lin-value-backup", "lin-optimism-estimate", "lin-episode-recursion"]),
    ],
)
def test_the_proof_is_checked_from_the_policy_and_V(algorithm, ids):
    results = checked(algorithm, 6000, blind=True)
    assert not violated(results)
    assert {id: results[id].verdict for id in ids} == dict.fromkeys(ids, "held")


@pytest.mark.parametrize(
    ("algorithm", "enough"),
    [
        ("q-learning:c=0.25", {"ql-bonus-large"}),
        ("lin-ucbvi:bonus_scale=0.9", {"lin-bonus-dominates", "lin-value-dominates"}),
    ],
)
def test_a_small_constant_that_only_V_shows_is_not_enough(algorithm, enough):
    results = checked(algorithm, blind=True)
    assert violated(results) == enough
    assert {results[id].layer for id in enough} == {"enough"}


@pytest.mark.parametrize(
    ("algorithm", "step"),
    [("q-learning:c=1000", "ql-value-backup"), ("lin-ucbvi:bonus_scale=1000", "lin-value-backup")],
)
def test_values_that_stay_at_their_cap_need_a_bonus_that_explains_it(algorithm, step):
    assert step in violated(checked(algorithm, 30_000, blind=True))
    assert not violated(checked(algorithm, 30_000))


@pytest.mark.parametrize(
    ("algorithm", "enough", "optimism"),
    [
        ("q-learning/Tuned", "ql-bonus-large", "ql-optimism"),
        ("lin-ucbvi/Tuned", "lin-value-dominates", "lin-optimism"),
    ],
)
def test_a_tuned_formula_owes_no_optimism(algorithm, enough, optimism):
    results = checked(algorithm, 500, runs=3)
    assert not violated(results)
    assert results[enough].verdict == results[optimism].verdict == "skipped"
    assert "owes no probability" in results[optimism].reason


@pytest.mark.parametrize(("share", "least", "most"), [(1.0, 0.05, 0.05), (0.97, 0.06, 0.5)])
def test_a_declared_multiple_of_the_width_owes_its_own_delta(share, least, most):
    class Declared(linear.Solving):
        bonus_formula = share * beta * width

        def bonus(self, widths):
            return share * super().bonus(widths)

    assert least <= checked(Declared, 1000)["lin-optimism"].probability.claimed <= most


def test_the_anytime_bonus_of_q_learning_is_enough_and_not_too_much():
    results = checked(tabular.Anytime)
    assert {results[id].verdict for id in ("ql-bonus", "ql-bonus-large", "ql-bonus-small")} == {"held"}


@pytest.mark.parametrize("learns_rewards", [False, True])
def test_the_risk_is_the_inverse_of_the_finite_beta(learns_rewards):
    problem = Regression(S=5, H=3, K=1000, d=4, ridge=2.0, delta=0.05, learns_rewards=learns_rewards)
    for delta in (1e-6, 0.05, 0.7):
        assert finite_risk(problem, finite_beta(replace(problem, delta=delta))) == pytest.approx(delta)
    assert finite_risk(problem, 0.1) == finite_risk(problem, np.nan) == 1


# The first values are at their cap whatever the bonus is, so that one bug changes neither field.
BUGS = [bug for name in MDPS for bug in find(name).bugs if bug is not UndefinedFirstBonus]


@pytest.mark.parametrize("bug", BUGS, ids=lambda bug: f"{bug.family}/{bug.__name__}")
def test_each_planted_bug_shows_in_the_policy_and_V(bug):
    assert cause(replace(Subject.of(bug), blind=True), select([]), Settings(profile="quick"))
