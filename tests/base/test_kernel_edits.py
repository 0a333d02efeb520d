"""Compiled code is cached on disk, and yet an edit changes the very next run."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from verify.base import jit, kernel_cache
from verify.base.kernel_cache import fingerprint
from verify.loading.sources import Source

ROOT = Path(__file__).parents[2]
PLAY = """
import numpy as np
from verify import Task
from verify.lemmas.bandit.family.agent import UCB
from verify.episodic.mdp import MDP
from verify.episodic.episodes import Episodes

task = Task(1, 1, 1, 10, 0.05, 0, None, np.random.default_rng(0))
mdp, agent = MDP.from_dense(np.ones((1, 1, 1)), np.ones((1, 1, 1))), UCB(task)
next(Episodes(agent, task, mdp, np.random.SeedSequence(0)).blocks([], 10))
print(agent.state.pulls[0])
"""


def replace(file, old, new):
    assert file.read_text().count(old) == 1
    file.write_text(file.read_text().replace(old, new))


def test_an_edit_to_a_kernel_or_its_helper_changes_the_next_run(tmp_path):
    package = shutil.copytree(ROOT / "verify", tmp_path / "verify", ignore=shutil.ignore_patterns("*.pyc"))
    family = shutil.copytree(ROOT / "lemmas", package / "lemmas") / "bandit" / "family"
    kernel, helper = family / "agent.py", family / "helper.py"
    helper.write_text("from verify.base.jit import inline\n\n@inline\ndef weight():\n    return 1\n")
    replace(kernel, "import numpy as np\n", "import numpy as np\nfrom .helper import weight\n")
    replace(kernel, "state.pulls[a] += 1", "state.pulls[a] += weight()")
    cache = tmp_path / "cache"

    def pulls_in_ten_episodes():
        environment = os.environ | {"LEMMACHECK_CACHE": str(cache)}
        return float(
            subprocess.check_output([sys.executable, "-B", "-c", PLAY], cwd=tmp_path, env=environment)
        )

    assert pulls_in_ten_episodes() == 10
    assert list(cache.rglob("*.nbc"))
    replace(helper, "return 1", "return 2")
    assert pulls_in_ten_episodes() == 20
    replace(kernel, "+= weight()", "+= weight() + 1")
    assert pulls_in_ten_episodes() == 30


HELPER = """
import numpy as np
from pathlib import Path
from verify.base.jit import inline

TABLE = np.array([int(Path(__file__).with_name("table.txt").read_text())])

@inline
def weight():
    return 100 * TABLE[0] + 1
"""
KERNEL = """
import numpy as np
from verify.base.jit import kernel
{}

@kernel
def weigh(out):
    out[0] = {}
"""
CALL = """
import numpy as np
from agent import weigh

weigh(out := np.zeros(1))
print(out[0], len(weigh.stats.cache_hits))
"""


@pytest.fixture
def library(tmp_path):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib" / "helper.py").write_text(HELPER)
    (tmp_path / "lib" / "table.txt").write_text("0")
    (tmp_path / "agent.py").write_text(KERNEL.format("from lib.helper import weight", "weight()"))
    return tmp_path


def weighed(folder):
    """What the kernel gives in a new process, and whether its code came from the cache."""
    environment = os.environ | {"LEMMACHECK_CACHE": str(folder / "cache")}
    value, hits = subprocess.check_output(
        [sys.executable, "-B", "-c", CALL], cwd=folder, env=environment
    ).split()
    return float(value), bool(int(hits))


def test_a_third_partys_helper_and_its_constants_are_followed(library):
    assert weighed(library) == (1, False)
    assert weighed(library) == (1, True)
    replace(library / "lib" / "helper.py", "+ 1", "+ 2")
    assert weighed(library) == (2, False)
    (library / "lib" / "table.txt").write_text("3")
    assert weighed(library) == (302, False)


@pytest.mark.parametrize(
    ("line", "call"),
    [
        ("from lib.helper import weight as w", "w()"),
        ("import lib.helper", "lib.helper.weight()"),
        ("import math, lib.helper as h", "h.TABLE[0]"),
        ("from .lib.helper import *", "weight()"),
        ("from lib import helper; ROW = (1, helper.TABLE)", "ROW[1][0]"),
    ],
)
def test_each_way_to_reach_a_helper_is_followed(library, line, call):
    def key():
        return fingerprint(Source.read(str(library / "agent.py")).module().weigh)

    (library / "agent.py").write_text(KERNEL.format(line, call))
    before = key()
    assert key() == before
    replace(library / "lib" / "helper.py", "np.array([", "np.array([1 + ")
    assert key() != before


def test_a_damaged_cache_is_rebuilt(library, monkeypatch):
    def from_cache():
        weigh = jit.kernel(function)
        weigh(out := np.zeros(1))
        assert out[0] == 1
        return bool(weigh.stats.cache_hits)

    monkeypatch.setattr(kernel_cache, "_root", lambda: library / "cache")
    function = Source.read(str(library / "agent.py")).module().weigh.py_func
    assert not from_cache()
    for pattern in ("*.nbi", "*.nbc"):
        for damage in (lambda x: b"", lambda x: x[: len(x) // 2], lambda x: x[:100] + bytes(200) + x[300:]):
            (file,) = (library / "cache").rglob(pattern)
            file.write_bytes(damage(file.read_bytes()))
            assert [from_cache(), from_cache()] == [False, True]


def test_without_numbas_compiler_a_run_is_refused(tmp_path):
    words = [sys.executable, "-m", "verify", "run", "optimism", "--profile", "quick", "--jobs", "1"]
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    done = subprocess.run(words, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 2
    assert "NUMBA_DISABLE_JIT is set" in done.stderr
    assert "Traceback" not in done.stderr
