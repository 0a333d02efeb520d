"""LinUCB and its checker against the textbook's formulas, and agents as users bring them."""

from dataclasses import replace

import numpy as np
import pytest
from verify.lemmas.linucb.family.agent import LinUCB
from verify.lemmas.linucb.family.runs import side_information
from verify.lemmas.linucb.multiples import alpha_bar, risk
from verify.lemmas.linucb.notation import width
from verify.lemmas.linucb.parameters import fitted
from verify.lemmas.linucb.regression import Sums, regress

import verify
from verify import InputError, Plan, Task, sqrt
from verify.loading.families import instance
from verify.quantities import N
from verify.report.layers import broken_layer

ROUNDS, RIDGE = 80, 0.3
SHAPES = ["S=1,A=1,d=1", "S=3,A=4,d=2,X=3", "S=2,A=2,d=5,X=0.5", "S=5,A=3,d=3,per_arm=true"]


def pulls_on(bandit):
    rng, mdp = np.random.default_rng(0), bandit.mdp
    contexts, arms = rng.integers(mdp.S, size=ROUNDS), rng.integers(mdp.A, size=ROUNDS)
    return contexts, arms, 1.0 * (rng.random(ROUNDS) < mdp.r[0, contexts, arms])


def textbook(bandit, pulls, k, a, per_arm):
    """The design matrix, the estimate and the summed noise of arm a's model, from the first k pulls."""
    own = (pulls[1][:k] == a) | (not per_arm)
    contexts, arms, rewards = (column[:k][own] for column in pulls)
    x = bandit.features[contexts, arms]
    design = RIDGE * np.eye(x.shape[1]) + x.T @ x
    return design, np.linalg.solve(design, x.T @ rewards), x.T @ (rewards - bandit.mdp.r[0, contexts, arms])


def norms(x, matrix):
    return np.sqrt((x @ matrix * x).sum(axis=-1))


@pytest.mark.parametrize("per_arm", [False, True])
@pytest.mark.parametrize("shape", SHAPES)
def test_the_checker_follows_the_formulas_across_blocks(shape, per_arm):
    bandit = instance(f"contexts:{shape}")
    x, pulls = bandit.features, pulls_on(bandit)
    theta = fitted(bandit).theta[: None if per_arm else 1]
    sums = Sums.empty(*theta.shape, RIDGE)
    for start, end in [(0, 1), (1, 30), (30, ROUNDS)]:
        found = regress(sums, x, bandit.mdp.r[0], theta, RIDGE, tuple(y[start:end] for y in pulls))
        for row, k in enumerate(range(start, end)):
            for a in range(x.shape[1]):
                design, theta_hat, noise = textbook(bandit, pulls, k, a, per_arm)
                inverse, m = np.linalg.inv(design), a * per_arm
                assert found.estimate[row, :, a] == pytest.approx(x[:, a] @ theta_hat)
                assert found.width[row, :, a] == pytest.approx(norms(x[:, a], inverse))
                assert found.noise[row, m] == pytest.approx(norms(noise, inverse))
                assert found.error[row, m] == pytest.approx(norms(theta_hat - theta[m], design))
                assert found.gain[row, m] == pytest.approx(np.log(np.linalg.det(design / RIDGE)))
                assert found.condition[row, m] == pytest.approx(design.trace() * inverse.trace())
            after = [textbook(bandit, pulls, k + 1, m, per_arm)[0] for m in range(len(theta))]
            assert found.grown[row] == pytest.approx(np.log(np.linalg.det(np.array(after) / RIDGE)).sum())


@pytest.mark.parametrize("alpha", [None, 1.5])
@pytest.mark.parametrize("per_arm", [False, True])
@pytest.mark.parametrize("shape", SHAPES)
def test_the_built_in_follows_the_formulas(shape, per_arm, alpha):
    bandit = instance(f"contexts:{shape}")
    x, pulls, (S, A, _) = bandit.features, pulls_on(bandit), bandit.features.shape
    task = Task(S, A, 1, ROUNDS, 0.05, 0, None, np.random.default_rng(0))
    task = task.told(side_information(task, bandit, {"ridge": RIDGE}))
    agent = LinUCB(task, per_arm=per_arm, alpha=alpha)
    for k, (context, arm, reward) in enumerate(zip(*pulls, strict=True)):
        plan = agent.plan()
        for a in range(A):
            design, theta_hat, _ = textbook(bandit, pulls, k, a, per_arm)
            odds = np.sqrt(np.linalg.det(design / RIDGE)) * (A if per_arm else 1) / task.delta
            beta = np.sqrt(np.log(odds) / 2) + np.sqrt(RIDGE) * task.extras["Theta"]
            bonus = (alpha or beta) * norms(x[:, a], np.linalg.inv(design))
            assert beta <= task.beta
            assert plan.bonus[0, :, a] == pytest.approx(bonus)
            assert plan.Q[0, :, a] == pytest.approx(x[:, a] @ theta_hat + bonus)
        assert (plan.policy == plan.Q.argmax(axis=2)).all() and (plan.Q.max(axis=2) == plan.V).all()
        agent.observe([context, 0], [arm], [reward])


@pytest.mark.parametrize("shape", SHAPES)
def test_the_instances_are_linear_with_means_in_range(shape):
    for seed in range(50):
        bandit = instance(f"contexts:{shape}", seed=seed)
        fit = fitted(bandit)
        assert fit.linear and fit.shared == ("per_arm" not in shape)
        assert 0 <= bandit.mdp.r.min() <= bandit.mdp.r.max() <= 1


def test_the_best_arm_varies_with_the_context():
    assert set(instance("contexts:S=30,A=3,d=2").mdp.r[0].argmax(axis=1)) == {0, 1, 2}


class Mine:
    """It declares its family and nothing else."""

    family = "linucb"

    def __init__(self, task):
        self.x, self.multiple = task.features, task.beta
        self.design, self.paid = task.ridge * np.eye(self.x.shape[2]), np.zeros(self.x.shape[2])

    def bonus(self, widths):
        return self.multiple * widths

    def plan(self):
        inverse = np.linalg.inv(self.design)
        index = self.x @ inverse @ self.paid + self.bonus(norms(self.x, inverse))
        return Plan(index.argmax(axis=1)[None], index.max(axis=1).clip(0, 1)[None])

    def observe(self, states, actions, rewards):
        x = self.x[states[0], actions[0]]
        self.design, self.paid = self.design + np.outer(x, x), self.paid + rewards[0] * x


class Constant(Mine):
    def __init__(self, task, alpha=1.0):
        super().__init__(task)
        self.multiple, self.bonus_formula = alpha, alpha * width


class Wide(Constant):
    def __init__(self, task):
        super().__init__(task, alpha=5.0)


class Squared(Mine):
    def bonus(self, widths):
        return self.multiple * widths**2


class Rooted(Mine):
    bonus_formula = 4 * sqrt(width)

    def bonus(self, widths):
        return 4 * np.sqrt(widths)


def run(algorithm, *select, mdp="contexts:S=4,A=3,d=2", **options):
    return verify.run(*select, algorithm=algorithm, mdp=mdp, jobs=1, **{"episodes": 500, **options})


def failed(results):
    return {lemma.id for lemma in results.lemmas if lemma.failed}


def test_policy_and_values_alone_are_held_to_the_algorithm():
    results = run(Mine)
    assert results.exit_status == 0
    assert {results[id].verdict for id in ("oful-value", "oful-greedy", "oful-optimism")} == {"held"}
    assert "oful-value" in failed(run(Squared))


def test_a_broken_layer_says_what_this_family_lets_an_agent_declare():
    results = run(Squared, episodes=20)
    named, advice = broken_layer(results["oful-value"], results)
    assert '"structure"' in named
    assert "bonus_formula = alpha * width" in advice and "per_arm" in advice


def test_a_constant_width_owes_optimism_only_where_it_is_large():
    results = run(Constant)
    assert results.exit_status == 0
    assert results["oful-optimism"].verdict == "skipped"
    assert results["oful-value"].verdict == results["oful-round-any"].verdict == "held"
    assert run(Wide)["oful-optimism"].verdict == "held"


def test_what_a_constant_width_owes():
    Theta = fitted(instance("contexts:S=4,A=3,d=2,seed=1")).norm
    owed = 3 * np.exp(np.log(1 + 499 / 2) - 2 * (2.5**2 - Theta**2))
    lemma = verify.Lemma("owed", [risk == owed, alpha_bar == 2.5], over=verify.Runs("linucb"))
    results = run("linucb:per_arm=true,alpha=2.5", lemma, mdp="contexts:S=4,A=3,d=2,seed=1")
    assert results["owed"].verdict == "held"


def test_a_bonus_that_shrinks_too_slowly_is_too_much():
    assert failed(run(Rooted)) == {"oful-bonus-small"}


def test_a_formula_in_other_terms_keeps_its_structure():
    class Counting(Mine):
        bonus_formula = 5 * width + 0 * N

        def bonus(self, widths):
            return 5 * widths

    results = run(Counting)
    assert results.exit_status == 0
    assert (results["oful-value"].verdict, results["oful-bonus-small"].verdict) == ("held", "skipped")


def test_a_shared_model_owes_nothing_about_parameters_that_it_cannot_express():
    results = run("linucb", mdp="contexts:per_arm=true")
    assert not failed(results)
    assert results["oful-value"].verdict == "held"
    assert "a parameter of its own" in results["oful-optimism"].reason
    assert run("linucb:per_arm=true", mdp="contexts:per_arm=true")["oful-optimism"].verdict == "held"


def test_a_model_with_one_stage_and_features_is_a_bandit():
    assert run("linucb", mdp="one-hot:H=1", episodes=3000)["oful-optimism"].verdict == "held"
    signed = instance("signed:H=1")
    bent = replace(signed, mdp=replace(signed.mdp, r=signed.mdp.r**2))
    assert "not linear" in run("linucb", mdp=bent)["oful-ellipsoid"].reason


@pytest.mark.parametrize(
    ("algorithm", "mdp", "message"),
    [
        ("linucb", "signed:H=2", "one stage"),
        ("linucb", "random:H=1", "no features"),
        ("linucb", "contexts:d=0", "at least 1"),
        ("linucb", "orthogonal:best=2", "others <= best <= 1"),
        ("linucb:alpha=-1", "contexts", "0 or more"),
        ("linucb:per_arm=2", "contexts", "True or False"),
        (type("Matrix", (Mine,), {"ridge": np.eye(2)}), "contexts", "positive number"),
    ],
)
def test_bad_input_is_refused(algorithm, mdp, message):
    with pytest.raises(InputError, match=message):
        run(algorithm, mdp=mdp)
