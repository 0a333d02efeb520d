import pytest
from click.testing import CliRunner

from verify.cli import main

collect_ignore = ["stored"]  # it holds a false lemma


@pytest.fixture
def verify_command(tmp_path, monkeypatch):
    """Runs `verify ARGS...` in an empty folder. A traceback fails the test."""
    monkeypatch.chdir(tmp_path)
    return lambda *words: CliRunner().invoke(main, [str(word) for word in words], catch_exceptions=False)
