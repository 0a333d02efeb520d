"""What is installed, and what it leaves alone."""

import os
import subprocess
import sys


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
