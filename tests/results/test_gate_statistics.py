"""Failure rates, tails, long runs and paths, on made-up results. And the rate of false alarms."""

from itertools import combinations

import numpy as np
import pytest

from verify.campaign.trail import Trail, digests
from verify.results import drift
from verify.results.baseline import Baseline
from verify.results.compare import compare
from verify.results.late import RankTest
from verify.results.records import Group, LemmaResult, Regret, Repeats, Results, Settings

TENS = [10.0] * 20


def results(regret=TENS, failed=(), excess=(), verdict="held", repeats=(), seed=0, **others):
    slack = [1.0] * len(regret)
    group = Group(label="gamble", algorithm="a", episodes=100, live_checks=1, mean_slacks=slack)
    group.failed_checks, group.excesses = list(failed), list(excess or np.sign(failed))
    lemma = LemmaResult(
        id="optimism",
        source="",
        role="guarantee",
        erratum=False,
        verdict=verdict,
        given=["x"],
        groups=[group],
    )
    fields = {"algorithm": "a", "family": "f", "label": "gamble", "episodes": 100, "grid": [], "mean": []}
    totals = Regret(totals=list(regret), trivial=1, **fields, **others)
    chosen = Settings(algorithm="a", seed=seed)
    return Results(lemmas=[lemma], regrets=[totals], repeats=list(repeats), settings=chosen)


def repeats(kind, regret):
    return Repeats(family="f", kind=kind, batch="gamble", episodes=100, regret=list(regret))


def gate(before, after, **changes):
    accepted = {"optimism": "known"} if before.lemmas[0].failed else {}
    baseline = Baseline.of(before).model_copy(update={"accepted": accepted, **changes})
    return compare(baseline, after, "baseline.json")


def told(found):
    return found.passed, [x.kind for x in found.findings if x.kind != "accepted"]


@pytest.mark.parametrize("verdict", ["violated", "held"])
@pytest.mark.parametrize(
    ("change", "passed", "kinds"),
    [
        ({"failed": [3, 0] * 10}, True, []),
        ({"failed": [3, 1] * 10}, False, ["failures"]),  # in more runs
        ({"failed": [9, 0] * 10}, False, ["failures"]),  # more often in each
        ({"failed": [3, 0] * 10, "excess": [2, 0] * 10}, False, ["failures"]),  # by more
        ({"failed": [1, 0] * 10}, True, ["improved"]),
    ],
)
def test_failures_that_are_known_cannot_get_worse(verdict, change, passed, kinds):
    def doubled(**series):
        return results(TENS * 2, verdict=verdict, **{name: x * 2 for name, x in series.items()})

    assert told(gate(doubled(failed=[3, 0] * 10), doubled(**change))) == (passed, kinds)


def test_a_lemma_that_never_failed_is_compared_too_but_not_by_format_1():
    before, after = results(), results(failed=[1] * 20)
    assert told(gate(before, after)) == (False, ["failures"])
    assert told(gate(before, after, format=1)) == (True, ["note"])


def test_an_acceptance_that_was_stale_does_not_excuse_a_relapse():
    relapse = results(failed=[1] * 20, verdict="violated")
    assert told(gate(results(), relapse, accepted={"optimism": "known"})) == (False, ["failures"])


def test_a_lemma_that_the_bonus_does_not_owe_cannot_start_to_fail():
    def beside_a_live_one(**series):
        found = results(verdict="skipped", **series)
        found.lemmas.append(results().lemmas[0].model_copy(update={"id": "other"}))
        return found

    before, after = beside_a_live_one(), beside_a_live_one(failed=[1] * 20)
    assert told(gate(before, before)) == (True, [])
    assert told(gate(before, after)) == (False, ["failures"])
    before.lemmas[0].groups = []  # it was not checked at all
    assert told(gate(before, after)) == (True, [])


@pytest.mark.parametrize("kind", ["long", "short"])
def test_further_runs_that_were_not_repeated_are_owned_up_to(kind):
    before = results(repeats=[repeats(kind, TENS)], path=["00ab"])
    assert told(gate(before, results(path=["00ab"]))) == (True, [])
    found = gate(before, results(path=["00ac"]))
    assert told(found) == (True, ["changed", "note"])
    assert f"{kind} runs on gamble were not repeated" in found.findings[1].message


def test_a_batch_that_is_no_longer_played_is_owned_up_to():
    before = results()
    before.regrets.append(before.regrets[0].model_copy(update={"label": "chain"}))
    found = gate(before, results())
    assert told(found) == (True, ["note"])
    assert (
        "1 of the baseline's 2 batches of runs were not compared, such as chain" in found.findings[0].message
    )
    assert told(gate(before, results(), spare=Baseline.of(results()).campaigns)) == (True, [])


def test_a_bad_tail_shows_through_the_noise_of_the_other_runs():
    before, after = np.random.default_rng(0).lognormal(2, 0.4, size=(2, 160))
    short = [repeats("short", before)]
    assert told(gate(results(before), results(after))) == (True, [])
    assert told(gate(results(repeats=short), results(repeats=[repeats("short", after)]))) == (True, [])
    after[::8] = 100
    for found in (
        gate(results(before), results(after)),
        gate(results(repeats=short), results(repeats=[repeats("short", after)])),
    ):
        assert told(found) == (False, ["regret"])
        assert "a bad tail" in found.findings[0].message


def test_short_runs_that_cost_no_more_in_all_pass():
    """Ties that go to the first of many actions are wrong in most runs, and right in the others."""
    before, after = (results(repeats=[repeats("short", x * 20)]) for x in ([0] * 7 + [80], [10] * 8))
    assert told(gate(before, after)) == (True, [])


def played(test, draw):
    after = []
    while wanted := test.wanted(after):
        after += [draw() for _ in range(wanted)]
    return after


@pytest.mark.parametrize(
    ("pattern", "runs", "passed", "kinds"),
    [
        ([10], 1, True, []),
        ([99], 18, False, ["regret"]),
        ([99] * 16 + [10], 37, False, ["regret"]),
        ([99, 99, 99, 10], 16, True, ["note"]),
    ],
)
def test_long_runs_are_played_for_as_long_as_they_could_decide(pattern, runs, passed, kinds):
    old = repeats("long", [9, 10, 11, 12])
    after = played(RankTest(old.regret, drift.ON_LONG_RUNS), iter(pattern * 99).__next__)
    assert len(after) == runs
    assert told(gate(results(repeats=[old]), results(repeats=[repeats("long", after)]))) == (passed, kinds)


def test_the_rank_test_keeps_its_level_over_all_orders():
    """Values that are far apart, so that its margin forgives nothing."""
    level, old = 0.02, 3
    values = [10.0**i for i in range(old + max(RankTest([1] * old, level).looks.values()))]
    rng, alarms = np.random.default_rng(0), []
    for before in combinations(values, old):
        test, others = RankTest(before, level), [x for x in values if x not in before]
        alarms.append(test.rejects(played(test, iter(rng.permutation(others)).__next__)))
    assert level / 4 < np.mean(alarms) <= level


def test_the_shares_add_up_to_the_stated_rate():
    assert drift.ON_THE_CAMPAIGN + drift.ON_SHORT_RUNS + drift.ON_LONG_RUNS == pytest.approx(
        drift.FALSE_ALARM
    )


def false_alarms(trials, rng):
    """Of the whole gate, between independent campaigns whose heavy tails leave the margins no effect."""

    def regret(runs):
        return rng.lognormal(8, 6, runs).tolist()

    def campaign(long):
        failed = (rng.integers(2, size=20) * rng.integers(1, 999, size=20)).tolist()
        further = [repeats("short", regret(160)), repeats("long", long)]
        return results(regret(20), failed, (np.sign(failed) * regret(20)).tolist(), repeats=further)

    alarms = 0
    for _ in range(trials):
        test = RankTest(regret(4), drift.ON_LONG_RUNS)
        alarms += not gate(campaign(test.before), campaign(played(test, lambda: regret(1)[0]))).passed
    return alarms


def test_false_alarms_of_all_tests_together_stay_within_the_stated_rate(monkeypatch):
    """At fifty times the budgets, so that few trials tell. `python` on this file tries the real ones."""
    for name in ("ON_THE_CAMPAIGN", "ON_SHORT_RUNS", "ON_LONG_RUNS"):
        monkeypatch.setattr(drift, name, 50 * getattr(drift, name))
    assert 0 < false_alarms(400, np.random.default_rng(0)) <= 400 * 50 * drift.FALSE_ALARM


def path(actions, block=7):
    trail = Trail()
    for first in range(0, len(actions), block):
        trail.extend(actions[first : first + block])
    return digests([trail])


@pytest.mark.parametrize(
    ("episode", "when"),
    [(0, "in its first episode"), (31, "episodes 16 and 32"), (32, "episodes 32 and 64"), (99, "64 and 100")],
)
def test_it_says_when_the_agent_left_the_path(episode, when):
    actions = np.random.default_rng(0).integers(3, size=(100, 2))
    before = results(path=path(actions))
    assert told(gate(before, results(path=path(actions.astype(np.int32), block=64)))) == (True, [])
    actions[episode, 1] += 1
    found = gate(before, results(path=path(actions)))
    assert told(found) == (True, ["changed"])
    assert when in found.findings[0].message
    assert told(gate(before, results(path=path(actions), seed=1))) == (True, [])


def test_the_same_actions_from_another_policy_are_a_change():
    before = results(path=["00ab"])
    assert told(gate(before, results([10.0 + 1e-9] * 20, path=["00ab"]))) == (True, [])
    assert "these moved: its regret" in gate(before, results([10.5] * 20, path=["00ab"])).findings[0].message


@pytest.mark.parametrize(("was", "now"), [("1 / N", "2 / N"), (None, "2 / N"), ("1 / N", None)])
def test_a_change_of_the_declared_formula_is_reported(was, now):
    before, after = (results(declared={"bonus_formula": x} if x else {}) for x in (was, now))
    assert told(gate(after, after)) == (True, [])
    [finding] = gate(before, after).findings
    assert (
        finding.message == f"its `bonus_formula` is {now or 'not declared'}, and was {was or 'not declared'}"
    )


@pytest.mark.parametrize("format", [1, 2])
def test_a_family_that_the_catalogue_has_gained_is_new(format):
    before, after = results(), results()
    before.settings.algorithm = after.settings.algorithm = None
    after.regrets.append(after.regrets[0].model_copy(update={"family": "other", "algorithm": "b"}))
    found = gate(before, after, format=format)
    assert found.passed
    assert ("new", "other") in [(x.kind, x.subject) for x in found.findings]


if __name__ == "__main__":
    print(f"{false_alarms(20_000, np.random.default_rng(0))} false alarms in 20,000 gates")
