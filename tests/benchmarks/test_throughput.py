"""Episodes a second, as ratios to peers that are timed in the same run. Run them with `make bench`."""

import time
from dataclasses import replace

import numpy as np
import pytest
from references import rlberry_peer as peer
from verify.lemmas.golf.family.plain import PlainGOLF
from verify.lemmas.tabular.family.plain import PlainUCBVI

from verify.campaign.cases import Case, plan
from verify.campaign.play import instance_of, play
from verify.episodic.agent import Task
from verify.episodic.episodes import Episodes
from verify.instances import load
from verify.loading.catalogue import catalogue, select
from verify.loading.subject import Subject
from verify.results.records import Settings

HEADLINES = [id for id, lemma in catalogue().items() if lemma.headline]
LINEAR, CLASSES = "simplex:S=20,A=4,H=5,d=8", "complete:S=4,A=3,H=3,n=64"
ROUNDS = 5


def case_of(algorithm, mdp, episodes, ids):
    subject = Subject.of(algorithm)
    entries = plan(select(ids), Settings(), subject, mdp).cases[0].entries
    return Case(subject, mdp, episodes, 0.05, 0, entries)


def checked(case, skip=0.0):
    """Episodes a CPU-second, over all but the first `skip` of the run."""
    marks = []
    played = play(case, lambda episodes: marks.append((episodes, time.process_time())))
    assert not any(outcome.skipped for id, outcome in played.outcomes.items() if id in HEADLINES)
    first = next(mark for mark in marks if mark[0] >= skip * case.episodes)
    return (marks[-1][0] - first[0]) / (marks[-1][1] - first[1])


def task_of(case):
    instance = instance_of(case)
    mdp, learns = instance.mdp, case.subject.learns_rewards
    task = Task(
        mdp.S,
        mdp.A,
        mdp.H,
        case.episodes,
        0.05,
        mdp.start,
        None if learns else mdp.r,
        np.random.default_rng(0),
    )
    return task.told(case.subject.family.side_information(task, instance, {})), mdp


def unchecked(case):
    """Episodes a CPU-second of the agent and the rollout alone."""
    task, mdp = task_of(case)
    rollout, started = (
        Episodes(case.subject.create(task), task, mdp, np.random.SeedSequence(0)),
        time.process_time(),
    )
    for _ in rollout.blocks((), case.episodes):
        pass
    return case.episodes / (time.process_time() - started)


def own_speed(case):
    """Episodes a CPU-second of a plain agent's `plan` and `observe`, with no environment around them."""
    task, mdp = task_of(case)
    blocks = Episodes(case.subject.create(task), task, mdp, np.random.SeedSequence(0)).blocks(
        (), case.episodes
    )
    paths = [
        path for block in blocks for path in zip(block["states"].copy(), block["actions"].copy(), strict=True)
    ]
    agent, started = case.subject.create(task), time.process_time()
    for path in paths:
        agent.plan()
        agent.observe(*path)
    return case.episodes / (time.process_time() - started)


def best(benchmark, measure):
    rates = []
    benchmark.pedantic(lambda: rates.append(measure()), rounds=ROUNDS)
    return max(rates)


def in_turns(benchmark, ours, theirs):
    """The median rate of each. They take turns, so that a slow spell of the machine falls on both."""
    rates = []
    benchmark.pedantic(lambda: rates.append((ours(), theirs())), rounds=ROUNDS)
    return np.median(rates, axis=0)


def rlberry(spec, episodes):
    mdp = load(spec).mdp
    return lambda: peer.episodes_per_second(lambda: peer.ucbvi(mdp), episodes)


def clipped_share(case, episode):
    """The share of the agent's values that are at their cap before `episode`."""
    task, mdp = task_of(case)
    agent = case.subject.create(task)
    for _ in Episodes(agent, task, mdp, np.random.SeedSequence(0)).blocks((), episode):
        pass
    return (agent.plan().V == np.arange(mdp.H, 0, -1)[:, None]).mean()


@pytest.mark.parametrize("regime", ["clipped", "unclipped"])
@pytest.mark.parametrize(
    ("sizes", "episodes", "targets"),
    [
        ("S=5,A=2,H=5", 1_000_000, (35, 35)),
        ("S=10,A=3,H=8", 300_000, (10, 10)),
        ("S=20,A=4,H=10", 100_000, (10, 10)),
        ("S=50,A=4,H=15", 30_000, (4, 2.5)),
        ("S=100,A=5,H=20", 20_000, (4, 2.5)),
    ],
    ids=["5x2x5", "10x3x8", "20x4x10", "50x4x15", "100x5x20"],
)
def test_ucbvi(benchmark, figure, sizes, episodes, targets, regime):
    late, spec = regime == "unclipped", f"random:{sizes}"
    case = case_of(
        "ucbvi:bonus_scale=0.01" if late else "ucbvi", spec, episodes * (2 if late else 1), HEADLINES
    )
    ours, theirs = in_turns(benchmark, lambda: checked(case, 0.75 * late), rlberry(spec, episodes // 50))
    clipped = clipped_share(case, case.episodes * 3 // 4)
    figure(ours / theirs, at_least=targets[late], ours=ours, rlberry=theirs, clipped=clipped)
    assert clipped < 0.1 or not late


def test_ucbvi_before_its_clip_lifts(benchmark, figure):
    """At this size the long run above is clipped only at first."""
    case = replace(case_of("ucbvi", "random:S=5,A=2,H=5", 1_000_000, HEADLINES), stop_after=30_000)

    def ten_runs():
        return np.mean([checked(case.again(run)) for run in range(10)])

    ours, theirs = in_turns(benchmark, ten_runs, rlberry(case.mdp, 20_000))
    figure(ours / theirs, at_least=35, ours=ours, rlberry=theirs, clipped=clipped_share(case, 22_500))


def test_ucbvi_with_all_its_lemmas(benchmark, figure):
    case = case_of("ucbvi", "random:S=5,A=2,H=5", 300_000, [])
    ours, theirs = in_turns(benchmark, lambda: checked(case), rlberry(case.mdp, 20_000))
    figure(ours / theirs, at_least=6, ours=ours, rlberry=theirs, lemmas=len(case.entries))


def test_taxi(benchmark, figure):
    case = case_of("ucbvi", "gym:Taxi-v3,H=50", 2000, HEADLINES)
    mdp = load(case.mdp).mdp
    theirs = peer.episodes_per_second(lambda: peer.ucbvi(mdp, env=peer.finite_mdp(mdp)), 20)
    ours = best(benchmark, lambda: checked(case))
    figure(ours / theirs, at_least=20, ours=ours, rlberry=theirs)


def test_lin_ucbvi(benchmark, figure):
    case, instance = case_of("lin-ucbvi", LINEAR, 300_000, HEADLINES), load(LINEAR)
    theirs = peer.episodes_per_second(lambda: peer.lsvi_ucb(instance.mdp, instance.features), 1000)
    ours = best(benchmark, lambda: checked(case))
    figure(ours / theirs, at_least=1000, ours=ours, rlberry=theirs)


def test_lin_ucbvi_is_flat_in_K(benchmark, figure):
    short, long = (case_of("lin-ucbvi", LINEAR, episodes, HEADLINES) for episodes in (50_000, 2_000_000))
    early, late = max(checked(short) for _ in range(ROUNDS)), best(benchmark, lambda: checked(long, 0.5))
    figure(late / early, at_least=0.8, early=early, late=late)


def test_golf(benchmark, figure):
    case = case_of("golf", CLASSES, 200_000, HEADLINES)
    theirs = own_speed(case_of(PlainGOLF, CLASSES, 500, HEADLINES))
    ours = best(benchmark, lambda: checked(case))
    figure(ours / theirs, at_least=20, ours=ours, plain=theirs)


def test_a_plain_agent_with_all_lemmas(benchmark, figure):
    case = case_of(PlainUCBVI, "random:S=5,A=2,H=5", 20_000, [])
    ours, alone = in_turns(benchmark, lambda: checked(case), lambda: own_speed(case))
    figure(ours / alone, at_least=2 / 3, checked=ours, alone=alone)


@pytest.mark.parametrize(
    ("algorithm", "mdp", "episodes"),
    [
        ("ucb", "bandit:A=5", 2_000_000),
        ("ucbvi", "random:S=5,A=2,H=5", 300_000),
        ("lin-ucbvi", LINEAR, 100_000),
        ("golf", CLASSES, 50_000),
    ],
    ids=["ucb", "ucbvi", "lin-ucbvi", "golf"],
)
def test_the_cost_of_all_checks(benchmark, figure, algorithm, mdp, episodes):
    case = case_of(algorithm, mdp, episodes, [])
    with_checks, without = best(benchmark, lambda: checked(case)), max(unchecked(case) for _ in range(ROUNDS))
    figure(without / with_checks, checked=with_checks, unchecked=without)
