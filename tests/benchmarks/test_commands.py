"""Whole commands: how long a user waits, how much memory they take, and what a second core gains."""

import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from verify import Results

VERIFY = str(Path(sys.executable).with_name("verify"))
HEADLINES = "l1-concentration optimism episode-decomposition counting-bound"


@pytest.fixture
def measure(tmp_path):
    def measure(words, **environment):
        """Seconds, and the peak memory in MB."""
        started = time.perf_counter()
        process = subprocess.Popen(
            [VERIFY, *words.split()], cwd=tmp_path, env=os.environ | environment, stdout=subprocess.DEVNULL
        )
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        assert process.returncode in (0, 3)
        return time.perf_counter() - started, usage.ru_maxrss / 1024

    return measure


@pytest.mark.parametrize(
    ("words", "seconds"),
    [
        ("--help", 0.3),
        ("list", None),
        ("show optimism", None),
        ("inspect --mdp gym:FrozenLake-v1,H=20", None),
        ("inspect --mdp random:S=300,A=10,H=50", None),
        ("run optimism --mdp random:S=3,A=2,H=3", 3),
        ("run --profile quick", 30),
        ("run --mdp gym:FrozenLake-v1,H=20", None),
        ("run --mdp gym:Taxi-v3,H=50", None),
        ("run --algorithm verify.lemmas.tabular.family.plain:PlainUCBVI", 30),
    ],
)
def test_waiting(benchmark, figure, measure, words, seconds):
    benchmark.pedantic(measure, (words,), rounds=2, warmup_rounds=1)
    figure(benchmark.stats["min"], at_most=seconds)


def test_compiling(benchmark, figure, measure, tmp_path):
    cache = {"LEMMACHECK_CACHE": str(tmp_path / "cache")}
    cold, _ = benchmark.pedantic(measure, ("run --profile quick",), cache)
    warm, _ = measure("run --profile quick", **cache)
    figure(cold - warm, at_most=45, cold=cold, warm=warm)


@pytest.mark.parametrize(
    ("mdp", "episodes", "megabytes"),
    [
        ("random:S=5,A=2,H=5", 10**8, 500),
        ("gym:Taxi-v3,H=50", 5000, 1000),
        ("sparse:S=20000,A=2,H=10,successors=3", 1000, 1000),
    ],
)
def test_memory(benchmark, figure, measure, mdp, episodes, megabytes):
    short = measure(f"run {HEADLINES} --mdp {mdp} --episodes {episodes // 10} --runs 1")
    seconds, peak = benchmark.pedantic(
        measure, (f"run {HEADLINES} --mdp {mdp} --episodes {episodes} --runs 1",)
    )
    figure(peak, at_most=megabytes, peak_at_a_tenth=short[1], seconds=seconds, seconds_at_a_tenth=short[0])


def test_two_cores(benchmark, figure, measure, tmp_path):
    def seconds(jobs):
        whole, _ = measure(f"run {HEADLINES} --mdp random:S=5,A=2,H=5 --episodes 2e6 --runs 16 --jobs {jobs}")
        return whole, Results.load(tmp_path / "reports" / "results.json").check_seconds

    one, two = seconds(1), benchmark.pedantic(seconds, (2,))
    figure(one[0] / two[0], at_least=1.7, one=one[0], two=two[0], checking_alone=one[1] / two[1])
