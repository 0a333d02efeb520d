"""Compiled code is cached on disk, and yet an edit changes the very next run."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from verify.base import jit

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


@pytest.mark.parametrize(
    "line",
    [
        "from verify.episodic.mdp import MDP",
        "from verify.episodic import (\n    agent,\n    mdp,\n)",
        "import verify.episodic.mdp as model",
        "if True:\n    from verify.episodic.mdp import MDP",
    ],
)
def test_each_form_of_import_is_followed(tmp_path, line):
    (file := tmp_path / "kernel.py").write_text(line)
    assert ROOT / "verify" / "episodic" / "mdp.py" in jit._imported(file)
