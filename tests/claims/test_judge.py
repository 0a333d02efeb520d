"""Ordinary statements whose truth is known, in the forms on which a judge in floats goes wrong."""

import math
from fractions import Fraction

import numpy as np
import pytest

import verify as v
from verify import Lemma, chain, exp, floor, integer, log, real, running_sum, sqrt, sum_over, sum_stages
from verify import quantities as q
from verify.claims.printing import latex, text

x, wide, n, m = real(0, 1), real(0, 1e6), integer(1, 3), integer(45, 60)
xs = real(0, 1, episode=integer(1, 8))
RUNS = v.Runs("ucbvi", mdp="random:S=3,A=2,H=3", episodes=300)
SURE_STEPS = v.Runs("ucbvi", mdp="deterministic:S=4,A=2,H=3", episodes=300)


def judged(statement, **fields):
    return v.run(Lemma("claim", statement, **fields), profile="quick", jobs=1)["claim"]


@v.quantity
def tail(m):
    return 0.5**m


@v.quantity
def excess(m):
    return np.cumsum(np.full(m, 1 / m))[-1] - 1


heads = sum_over(v.flips(0.5, episode=n), "episode")
K = integer(1, 1000)
digits = integer(floor(log(K) / log(10)), 10)
variance = q.P(q.V_star**2) - q.P(q.V_star) ** 2

VERDICTS = {
    "conditions are summed": ("violated", sum_over(xs > 0.5) <= 1, {}),
    "conditions are added": ("violated", (x > 0.2) + (x > 0.4) <= 1, {}),
    "conditions are negated": ("held", -(x > 0.2) <= 0, {}),
    "conditions are summed on runs": ("violated", sum_stages(q.visited(q.N) == 0) <= 1, {"over": RUNS}),
    "a number is a condition": ("violated", v.select(n - 1, 2, 0) <= 1, {}),
    "NumPy's number comes first": ("violated", np.sqrt(0.5) >= x, {}),
    "a margin below the tolerance": ("violated", x + 1e-15 <= x, {}),
    "a term that is absorbed": ("violated", 1e20 + x - 1e20 <= 0.5, {}),
    "both sides underflow": ("violated", exp(-800 - x) <= exp(-900 - x), {}),
    "both sides overflow": ("violated", exp(900 + x) <= exp(800 + x), {}),
    "a quotient of overflows": ("held", exp(wide) / exp(wide + 1) <= 1, {}),
    "a root of a cancellation": ("held", sqrt(x - sqrt(x) ** 2) <= 1, {}),
    "a computed float": ("held", 1 + 0.99 * (100 * x) <= 1 / (1 - 0.99), {}),
    "a computed float, strictly": ("inconclusive", 1 + 0.9 * (10 * x) < 1 / (1 - 0.9), {}),
    "a long fraction": ("violated", log(2 + 0 * x) <= Fraction("0.6931471805599453"), {}),
    "a range with a rounded end": ("held", K + 1 <= 10 ** (digits + 1), {}),
    "a tie under a floor": ("held", K + 1 <= 10 ** (floor(log(K) / log(10)) + 1), {}),
    "a false tie under a floor": ("inconclusive", floor(log(K) / log(10)) <= 2, {}),
    "a tie that no precision decides": ("inconclusive", 1 - exp(-wide) < 1, {}),
    "a range that is too large": ("inconclusive", sum_over(real(0, 1, row=integer(1, 10**6))) <= 2e5, {}),
    "integers beyond 64 bits": ("inconclusive", integer(1, 10**30) <= 1e25, {}),
    "a bound below the floor": ("inconclusive", tail <= 1e-30, {}),
    "a quotient by such a bound": ("inconclusive", tail / 1e-30 <= 1, {}),
    "that bound with its scale": ("violated", tail <= 1e-30, {"scale": 0}),
    "rounding within the floor": ("held", excess <= 0, {}),
    "rounding within the floor, scaled": ("inconclusive", 1e20 * excess <= 0, {}),
    "a small multiple of a quantity": ("violated", 1e-20 * (excess + 1) <= 0, {}),
    "strict on samples": ("violated", heads < n, {"fails_at_most": 0.001}),
    "strict on means": ("violated", heads / n < 1, {"fails_at_most": 0.001}),
    "strict on counts": ("violated", q.visited(q.N) < q.k, {"over": RUNS}),
    "strict with room": ("held", q.visited(q.N) < q.k + 1, {"over": RUNS}),
    "strict on values": ("violated", q.V_star < q.V_star, {"over": RUNS}),
    "strict after absorption": ("inconclusive", 1 - 1 / (q.k + 2) ** 8 < 1, {"over": RUNS}),
    "a later relation on samples": ("violated", [heads <= n, heads >= 5], {"fails_at_most": 0.1}),
    "a small multiple on runs": ("violated", 1e-20 * q.V_pi <= 0, {"over": RUNS}),
    "a large multiple on runs": (
        "inconclusive",
        1e20 * (q.Q_star - q.r - q.P(q.V_star)) == 0,
        {"over": RUNS},
    ),
    "a product beyond 2^53": (
        "inconclusive",
        10**12 * q.K * q.K + q.k - 10**12 * q.K * q.K <= q.k,
        {"over": RUNS},
    ),
    "overflow on runs": ("inconclusive", log(exp(5 * q.k)) <= 5 * q.k, {"over": RUNS}),
    "a root of a variance of 0": ("held", sqrt(v.Max(variance, 0)) <= 0, {"over": SURE_STEPS}),
}


@pytest.mark.parametrize("name", VERDICTS)
def test_the_verdict(name):
    expected, statement, fields = VERDICTS[name]
    found = judged(statement, **fields)
    assert found.verdict == expected, found.reason
    assert bool(found.reason) or expected != "inconclusive"


class Single:
    """Its arrays are float32."""

    family = "optimistic"

    def __init__(self, task):
        self.shape = task.H, task.S

    def plan(self):
        return v.Plan(np.zeros(self.shape, int), np.full(self.shape, 3, "f4"), extras={"gap": np.array(99.0)})

    def observe(self, states, actions):
        pass


def on_single(statement, episodes=50, **fields):
    lemma = Lemma("claim", statement, over=v.Runs("optimistic"), **fields)
    return v.run(lemma, algorithm=Single, mdp="gamble:H=20", episodes=episodes, runs=1, jobs=1)["claim"]


def test_the_tolerance_does_not_grow_on_a_mean():
    mean = running_sum(sum_stages(q.visited(q.V_hat))) / (q.H * (q.k + 1))
    assert on_single(mean <= 2.999, 5000, where=q.k >= 4900).verdict == "violated"
    assert on_single(mean <= 3, 5000).verdict == "held"


def test_a_long_sum_does_not_drift():
    tenths = real(0.1, 0.1, episode=100_000)
    assert v.evaluate(running_sum(tenths), {tenths: np.full(100_000, 0.1)})[-1] == pytest.approx(
        1e4, rel=1e-15
    )


def test_a_parameter_names_the_agents_extra_before_the_librarys_term():
    @v.quantity("g", "episode")
    def mine(gap):
        return gap

    assert on_single(mine <= 50).violation.first.lhs == 99


def test_a_plain_default_is_kept():
    @v.quantity
    def power(x, n=2, H=3):
        return H * x**2

    assert judged(power <= 3).max_ratio == 1


def test_a_quantity_may_overwrite_its_argument():
    @v.quantity
    def smallest(xs):
        xs *= 0
        return xs.min()

    assert judged([smallest <= 0, sum_over(xs) <= 1]).verdict == "violated"


@pytest.mark.parametrize("power", [lambda S: 2**S, lambda S: np.power(2, S)])
def test_integers_do_not_wrap(power):
    S = integer(1, 100)

    @v.quantity
    def subsets(S):
        return power(S)

    assert judged(subsets <= 1e19).verdict == "violated"
    assert judged(S <= subsets).verdict == "held"


def test_integers_do_not_wrap_on_a_run():
    @v.quantity("p", "episode")
    def power(k):
        return (k + 1) ** 9

    assert judged(power == (q.k + 1) ** 9, over=RUNS).verdict == "held"


def test_a_name_that_is_bound_again_changes_no_earlier_lemma():
    lemmas = []
    for c in (2, 0.5):
        y = real(0, c)  # noqa: F841

        @v.quantity
        def scaled(y):
            return c * y  # noqa: B023

        lemmas.append(Lemma(f"claim-{c}", scaled <= 1))
    found = v.run(*lemmas, profile="quick", jobs=1)
    assert (found["claim-2"].max_ratio, found["claim-0.5"].max_ratio) == (4, 0.25)


def test_rounding_that_a_solver_amplifies_is_no_violation():
    g, rewards = real(0.9, 0.9999), real(0.5, 1, state=3)  # noqa: F841

    @v.quantity("d", "state")
    def difference(g, rewards):
        chain = np.eye(3) - g * np.full((3, 3), 1 / 3)
        return np.linalg.solve(chain, rewards) - rewards - g * rewards.mean() / (1 - g)

    assert judged(difference <= 0).verdict == "held"
    assert judged(difference <= -1e-4).verdict == "violated"


@v.quantity
def final_regret(regret=q.regret):
    return regret.max()


@v.quantity("R", "episode")
def summed(gap=q.gap):
    return np.cumsum(gap)


@v.intermediate
def misspelt(mpd):
    return "it is never met"


@v.intermediate
def changing(V):
    return None


@v.intermediate
def says_true(mdp):
    return True


@pytest.mark.parametrize(
    ("statement", "fields", "message"),
    [
        (final_regret <= 1e6, {}, "cannot sum up the whole run"),
        (summed <= 1e6, {}, "looks from one episode to another"),
        (q.V_star <= q.H, {"assumes": v.Assumption("something", misspelt)}, "'mpd'.*Did you mean 'mdp'"),
        (q.V_star <= q.H, {"assumes": v.Assumption("something", changing)}, "changes during a run"),
        (q.V_star <= q.H, {"assumes": v.Assumption("something", says_true)}, "Return None where it is met"),
    ],
)
def test_what_cannot_be_evaluated_on_a_run_is_refused(statement, fields, message):
    with pytest.raises(v.InputError, match=message):
        judged(statement, over=RUNS, **fields)


def test_an_example_may_be_a_list_and_must_fit():
    pair = real(0, 1, row=2)
    apart = sum_over(abs(pair - 0.3137)) >= 1e-9
    assert judged(apart, over=v.Inputs({pair: pair}, examples=[{pair: [0.3137] * 2}])).verdict == "violated"
    with pytest.raises(v.InputError, match="an array of numbers along row"):
        v.Inputs({pair: pair}, examples=[{pair: 0.5}])


def test_shared_and_deep_terms():
    y, value = x, q.V_pi / q.H
    for _ in range(40):
        y, value = (y + y * y) / 2, (value + value * value) / 2
    series = sum(x**i / i for i in range(1, 1200))
    assert judged(y <= 1, effort=0.1).verdict == judged(series <= 10, effort=0.05).verdict == "held"
    assert judged(q.visited(value) <= 1, over=RUNS).verdict == "held"
    assert max(len(show(term)) for show in (text, latex) for term in (y, series)) < 3000


def test_an_event_and_its_lemma_see_the_same_draws_in_any_order():
    first, second = (sum_over(v.flips(0.5, episode=4), "episode") for _ in range(2))
    few = Lemma("few", second <= 2, fails_at_most=0.5)
    assert judged(first + second <= first + 2, given=[few]).verdict == "held"
    both = [first <= 3, second <= 2]
    counts = [judged(order, fails_at_most=0.9).failed_runs for order in (both, both[::-1])]
    assert counts[0] == counts[1] > 0


def test_a_lemma_is_sure_on_its_events_on_samples_too():
    total = sum_over(v.flips(0.5, episode=10), "episode")
    event = Lemma("event", total <= 9, fails_at_most=0.01)
    assert judged(total <= 8, given=[event], fails_at_most=0.5).verdict == "violated"
    assert judged(total <= 9, given=[event], fails_at_most=0.5).verdict == "held"


def test_only_the_events_that_failed_are_named():
    true, false = (Lemma(id, q.k >= low, over=RUNS) for id, low in (("true", 0), ("false", 1)))
    reason = judged(q.k >= 0, over=RUNS, given=[true, false]).reason
    assert reason == "its event false failed before any check was live"


def test_the_best_constant_of_a_chain_comes_from_its_last_link():
    assert judged(chain(x / 2, x, 3 * x)).best_constant == pytest.approx(1)


def test_the_best_constant_counts_checks_that_are_not_live():
    y = real(0.1, 1)
    found = judged(y**2 <= 2 * y, trivial=1)
    assert (found.best_constant, found.max_ratio) == (pytest.approx(1), pytest.approx(0.25, abs=0.01))


def test_a_violated_row_shows_the_check_that_failed():
    found = judged(x <= 2 - 1.5 * x, live_when=x < 0.5)
    assert (found.verdict, found.min_slack, found.max_ratio) == ("violated", -0.5, 2)


def test_a_live_share_needs_a_trivial_bound_and_the_regret_has_one():
    assert judged(x <= 1).live_share is None
    assert judged(q.regret <= 100 * q.H * (q.k + 1), over=RUNS).verdict == "vacuous"
    assert judged(q.regret / (q.k + 1) <= q.H, over=RUNS).verdict == "vacuous"
    found = judged(q.regret <= 30 * sqrt(q.k + 1), over=RUNS)
    assert found.live_share == pytest.approx(200 / 300)


def test_an_endless_range_is_tried_to_its_far_end():
    assert judged(real(0, math.inf) <= 9e11).verdict == "violated"


def test_a_proof_is_not_asked_of_runs():
    with pytest.raises(v.InputError, match="statements about numbers"):
        Lemma("claim", q.V_star <= q.H, over=RUNS, prove=True)


def test_a_strict_tie_says_that_the_sides_are_equal():
    assert judged(x < 1).violation.certificate == "certified in exact arithmetic, with equal sides"
