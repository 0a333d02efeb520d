"""Windows is simulated by its own path rules, `ntpath`."""

import ntpath
import shlex
from types import SimpleNamespace

import pytest

from verify.base import shell


def test_a_path_on_another_drive_is_given_in_full(monkeypatch):
    monkeypatch.setattr(shell, "os", SimpleNamespace(path=ntpath))
    assert shell.relative(r"C:\paper\draft.py", r"C:\paper\reports") == r"..\draft.py"
    assert shell.relative(r"D:\paper\draft.py", r"C:\reports") == r"D:\paper\draft.py"


@pytest.mark.parametrize(
    ("word", "written"),
    [
        (r"C:\paper\draft.py", r"C:\paper\draft.py"),
        ("random:S=2,A=2", '"random:S=2,A=2"'),
        ("ridge>=1", '"ridge>=1"'),
        ("it's a&b.py", '"it\'s a&b.py"'),
        ("my paper\\", '"my paper\\\\"'),
        ('say "x"', '"say ""x"""'),
        ("", '""'),
    ],
)
def test_each_platform_gets_its_own_quotes(word, written):
    assert shell.command_line(["verify", word], "win32") == f"verify {written}"
    assert shlex.split(shell.command_line(["verify", word], "linux")) == ["verify", word]
