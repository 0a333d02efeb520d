"""The catalogue is whole, and its proofs are graphs of its own lemmas."""

import re
from pathlib import Path

import numpy as np
import pytest
from verify.lemmas.tabular.family.agent import UCBVI

import verify
from verify.campaign.describe import describe
from verify.episodic.agent import Task
from verify.episodic.episodes import Episodes
from verify.instances import load
from verify.instances.tabular import haystack
from verify.loading import installed
from verify.loading.catalogue import catalogue

THEOREMS, PROPOSITIONS = (2, 3, 13, 15, 24, 27), (16,)
NUMBERED = [
    *(
        f"Lecture 11, {'Theorem' if n in THEOREMS else 'Proposition' if n in PROPOSITIONS else 'Lemma'} {n}"
        for n in range(1, 28)
    ),
    *(f"Lecture 11, Algorithm {n}" for n in (1, 2, 3)),
    "Lecture 11, Online-to-batch conversion",
    "Lecture 11, Minimax lower bound",
    "Chapter 3, Definition 3.2",
    "Chapter 3, Lemma 3.4",
    "Chapter 3, Lemma 3.6",
]
HEADLINES = {
    "l1-concentration",
    "optimism",
    "episode-decomposition",
    "counting-bound",
    "elliptical-potential",
    "eps-independence-count",
    "coverability-potential",
}
LEMMAS = catalogue()
DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.parametrize("source", NUMBERED)
def test_each_numbered_result_is_there(source):
    assert any(lemma.source == source and not lemma.erratum for lemma in LEMMAS.values())


def test_the_seven_headlines():
    assert {id for id, lemma in LEMMAS.items() if lemma.headline} == HEADLINES


def test_each_entry_is_described_and_linked():
    order = list(LEMMAS)
    for id, lemma in LEMMAS.items():
        assert re.match(r".+ \d+, \w", lemma.source), id
        assert lemma.title, id
        assert lemma.part_of is None or LEMMAS[lemma.part_of].part_of is None, id
        for earlier in (*lemma.given, *lemma.rests_on):
            assert LEMMAS[earlier.id] is earlier and order.index(earlier.id) < order.index(id), id
        assert lemma.repaired_by is None or not LEMMAS[lemma.repaired_by.id].erratum, id


def test_each_theorem_has_a_waterfall():
    with_one = {lemma.source for lemma in LEMMAS.values() if len(lemma.waterfall) > 2}
    assert with_one >= {f"Lecture 11, Theorem {n}" for n in THEOREMS}


def test_the_errata_page_lists_each_erratum():
    page = (DOCS / "errata.md").read_text()
    assert [id for id, lemma in LEMMAS.items() if lemma.erratum and f"`{id}`" not in page] == []


def first_reward(H, seed):
    """The episode in which UCBVI first reaches the end of the chain, with a million episodes planned."""
    mdp = load(f"chain:H={H},A=2", seed=seed).mdp
    task = Task(mdp.S, mdp.A, H, 10**6, 0.05, mdp.start, mdp.r, np.random.default_rng(0))
    for block in Episodes(UCBVI(task), task, mdp, np.random.SeedSequence(0)).blocks((), task.K):
        if len(paid := np.flatnonzero(mdp.r[-1, block["states"][:, -2], block["actions"][:, -1]])):
            return block["k"][paid[0]] + 1
    return np.inf


def test_ucbvi_overtakes_uniform_play_on_the_chain_near_a_horizon_of_17():
    waits = {H: np.median([first_reward(H, seed) for seed in range(5)]) for H in (15, 17)}
    assert waits[15] > 2**15
    assert waits[17] < 2**17


def test_ucbvi_does_not_beat_the_lower_bound_on_the_needles():
    S, A, H, K = 4, 2, 5, 10_000
    M, g = haystack(S, A, H).cells, haystack(S, A, H).prize
    eps = (1 - 1 / M) * np.sqrt(M / (8 * K))
    specs = [f"needle:S={S},A={A},H={H},eps={eps},index={i}" for i in range(M)]
    regrets = [verify.run("counting-bound", mdp=spec, episodes=K).regrets[0].totals[0] for spec in specs]
    assert g * (1 - 1 / M) ** 2 * np.sqrt(M * K) / (4 * np.sqrt(2)) <= np.mean(regrets) <= g * eps * K


def test_a_paper_says_which_of_its_lemmas_format_1_counted_otherwise():
    listed = {id for package in installed.packages() for id in installed.recounted(package)}
    assert {id for id, lemma in catalogue().items() if describe(lemma).recounted} == listed
    assert "l1-concentration" in listed and "optimism" not in listed
