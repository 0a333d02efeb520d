"""What is refuted does not depend on how, where or by which front a statement is put."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from judge.comparison import compare, report
from judge.domains import INPUTS, RUNS, SAMPLES
from judge.product import MDP, Batch
from judge.statements import generate, scaled

import verify

SEED = 1
# Names that the library, the agent's plan or another leaf also has.
NAMES = {
    "inputs": {"x": "y", "y": "x", "a": "bonus", "K": "H", "M": "V", "c": "states", "trace": "gap", "m": "λ"},
    "samples": {"X": "Y", "Y": "X", "y": "delta", "K": "k", "Z": "regret"},
    "runs": {"mood": "Q", "moves": "policy"},
}


def refuted(results):
    return [x.verdict == "violated" for x in results]


@pytest.fixture(scope="module")
def batches(tmp_path_factory):
    """For each domain: statements that the product accepts, and their results."""
    found = {}
    for domain, count in ((INPUTS, 50), (RUNS, 40), (SAMPLES, 12)):
        folder = tmp_path_factory.mktemp(domain.name)
        drawn = [x for x in generate(domain, count, SEED) if domain is not RUNS or not x.fails_at_most]
        accepted = [x.statement for x in compare(domain, drawn, folder, SEED) if x.result is not None]
        batch = Batch(domain, accepted, folder, SEED, prefix=domain.name)
        found[domain.name] = batch, batch.results()
        assert len(set(refuted(found[domain.name][1]))) == 2
    return found


@pytest.fixture(params=NAMES)
def original(request, batches):
    return batches[request.param]


def test_the_order_of_relations_and_of_lemmas(original):
    batch, _ = original
    parts = [x.parts for x in batch.statements]
    lists = [replace(x, parts=x.parts + parts[i - 1]) for i, x in enumerate(batch.statements)]
    forwards = replace(batch, statements=lists).results()
    backwards = replace(
        batch, statements=[replace(x, parts=x.parts[::-1]) for x in reversed(lists)]
    ).results()
    assert refuted(forwards) == refuted(reversed(backwards))


@pytest.mark.parametrize("block", [1, 2, 5, 1000])
def test_the_length_of_a_block(block, batches):
    batch, results = batches["runs"]
    found = replace(batch, block=block).results()
    assert [(x.verdict, x.checks, x.live_checks, x.violations) for x in found] == [
        (x.verdict, x.checks, x.live_checks, x.violations) for x in results
    ]


def test_the_runs_span_several_blocks(batches):
    batch, _ = batches["runs"]
    lengths = []

    @verify.quantity("b", "episode")
    def length(states):
        lengths.append(len(states))
        return states[:, 0]

    batch.run(verify.Lemma("blocks", length >= 0, over=batch.lemmas()[0].over))
    assert max(lengths) == batch.block < batch.episodes / 2


def test_the_names(original):
    batch, results = original
    renamed = replace(batch, names=NAMES[batch.domain.name], prefix="optimism")
    assert refuted(renamed.results()) == refuted(results)


@pytest.mark.parametrize("factor", [1e-20, 1e20])
def test_the_scale(factor, original):
    """Scaled whole numbers are rounded, so their ties stay certain only where they are settled exactly."""
    batch, results = original
    pairs = [
        (x, y) for x, y in zip(batch.statements, results, strict=True) if not x.names() & batch.domain.opaque
    ]
    before = {scaled(x, factor): y.verdict == "violated" for x, y in pairs}
    found = list(compare(batch.domain, list(before), batch.folder, SEED))
    assert not (disagreements := report(found)), disagreements
    for x in found:
        if batch.domain is INPUTS or x.expected.refuted.surely == x.expected.refuted.possibly:
            assert (x.verdict == "violated") == before[x.statement], x


def in_variables(lemmas):
    return "".join(f"claim_{i} = {lemma}\n" for i, lemma in enumerate(lemmas))


def in_a_loop(lemmas):
    return f"for state in [{', '.join(f'lambda: {lemma}' for lemma in lemmas)}]:\n    claim = state()\n"


def in_a_helper(lemmas):
    return f"def stated():\n    return dict(enumerate([{', '.join(lemmas)}]))\n\ntable = stated()\n"


def write(batches, folder, place=in_variables):
    folder.mkdir()
    for name, (batch, _) in batches.items():
        lemmas = [batch.lemma(i) for i in range(len(batch.statements))]
        (folder / f"about_{name}.py").write_text(batch.header() + place(lemmas))
    shutil.copy(batches["runs"][0].folder / MDP, folder.parent)  # where the command is typed
    return [str(path) for path in sorted(folder.iterdir())]


def assert_same(found, batches):
    """A file also states the events of its lemmas."""
    assert {x.id: x.verdict for x in found.lemmas if "event" not in x.id} == {
        x.id: x.verdict for _, results in batches.values() for x in results
    }


@pytest.mark.parametrize("place", [in_a_loop, in_a_helper])
def test_the_place(place, batches, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(batches, tmp_path / "paper", place)
    assert_same(verify.run(tmp_path / "paper", seed=SEED, jobs=1), batches)


def test_the_command_line_with_two_jobs(batches, verify_command, tmp_path):
    ended = verify_command("run", *write(batches, tmp_path / "paper"), "--seed", SEED, "--jobs", 2)
    found = verify.Results.load("reports/results.json")
    assert (ended.exit_code, found.provenance.jobs) == (1, 2)
    assert_same(found, batches)


def test_pytest_as_the_front(batches, pytester):
    batches = {name: (replace(x, statements=x.statements[:6]), y[:6]) for name, (x, y) in batches.items()}
    files = write(batches, Path("paper").resolve())
    ended = pytester.runpytest_inprocess(*files, f"--verify-seed={SEED}", "-q", "--tb=no")
    assert ended.ret == 1
    assert_same(verify.Results.load("reports/results.json"), batches)
