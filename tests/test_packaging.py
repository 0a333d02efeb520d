"""What is installed, and what it leaves alone."""

import os
import subprocess
import sys
import tomllib
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]


def test_an_unrelated_pytest_run_imports_nothing_of_ours(tmp_path):
    (tmp_path / "verify.py").write_text("class Lemma:\n    pass\n")
    (tmp_path / "proofs.py").write_text("from verify import Lemma\nmine = Lemma()\n")
    (tmp_path / "test_own.py").write_text(
        "import sys, verify\n"
        "def test_own():\n"
        "    assert verify.Lemma and 'pytest_lemmacheck' in sys.modules and 'numba' not in sys.modules\n"
    )
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q"], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.stdout.splitlines()[-1].startswith("1 passed in"), done.stdout
    assert not (tmp_path / "reports").exists()


def test_kernels_run_where_no_cache_can_be_written(tmp_path):
    (tmp_path / "file").touch()
    code = (
        "import numpy as np; from verify.instances import load; m = load('chain:H=3').mdp;"
        "print(m.values(m.Q_star.argmax(-1))[0, 0])"
    )
    environment = os.environ | {"LEMMACHECK_CACHE": str(tmp_path / "file" / "cache")}
    assert subprocess.check_output([sys.executable, "-c", code], env=environment, text=True).strip() == "1.0"


def test_the_pins_are_allowed_and_the_numpy_that_breaks_golf_is_not():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    allowed = {canonicalize_name(x.name): x.specifier for x in map(Requirement, project["dependencies"])}
    lines = (ROOT / "constraints.txt").read_text().splitlines()
    pins = {canonicalize_name(line.split("==")[0]): line.split("==")[1] for line in lines if "==" in line}
    assert [name for name in allowed if pins[name] not in allowed[name]] == []
    assert "2.0.0" not in allowed["numpy"]
