"""What `--algorithm` names: the class, the copy of it, and its settings."""

import importlib
import sys
from pathlib import Path

import pytest

from verify.base.errors import InputError
from verify.loading.subject import Subject

AGENT = """
from verify.lemmas.tabular.family.agent import UCBVI

class Agent(UCBVI):
    copy = {!r}
    def __init__(self, task, path="", n=3, **options):
        super().__init__(task, **options)
"""


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    for name in [name for name in sys.modules if name.partition(".")[0] == "mypkg"]:
        del sys.modules[name]


def package(folder, copy):
    (top := Path(folder, "mypkg")).mkdir(parents=True)
    (top / "__init__.py").touch()
    (top / "base.py").write_text(AGENT.format(copy))
    (top / "ag.py").write_text("from mypkg import base\nfrom .base import Agent as B\nclass Agent(B): pass\n")


def test_the_working_copy_comes_before_an_installed_one(monkeypatch):
    for name in ("installed", "first", "second"):
        package(name, name)
    monkeypatch.syspath_prepend(Path("installed").resolve())
    assert Subject.of("mypkg.ag:Agent").agent.copy == "installed"
    for name, folder in (("first", "first"), ("second", "../second")):
        monkeypatch.chdir(folder)
        assert Subject.of("mypkg.ag:Agent").agent.copy == name
        assert Subject.of("mypkg/ag.py:Agent").agent.copy == name


@pytest.mark.parametrize("folder", [".", "src", "../beside"])
def test_the_name_of_a_class_in_a_package_finds_it_again(folder, monkeypatch):
    Path("work").mkdir()
    monkeypatch.chdir("work")
    package(folder, "mine")
    with monkeypatch.context() as script:
        script.syspath_prepend(Path(folder).resolve())
        name = Subject.of(importlib.import_module("mypkg.ag").Agent).name
    assert name.endswith("mypkg/ag.py:Agent")
    assert Subject.of(name).agent.copy == "mine"


@pytest.mark.parametrize(
    ("text", "settings"),
    [
        ("path=cfg/a.yaml", {"path": "cfg/a.yaml"}),
        ("n=None,path=C:\\cfg\\a.py", {"n": None, "path": "C:\\cfg\\a.py"}),
        ("path=nets.py:Small,n=1e3", {"path": "nets.py:Small", "n": 1000.0}),
        ("path=none,n=true", {"path": "none", "n": True}),
    ],
)
@pytest.mark.parametrize("base", ["mypkg.ag:Agent", "mypkg/ag.py:Agent", "run,lr=1/mypkg/ag.py:Agent"])
def test_settings_may_be_paths_and_none(base, text, settings):
    package(".", "mine")
    package("run,lr=1", "mine")
    subject = Subject.of(f"{base}:{text}")
    assert (subject.base, subject.settings) == (base, settings)
    assert Subject.of(subject.name).settings == settings


@pytest.mark.parametrize("value", ["auto", "None", "-1", "inf"])
def test_a_setting_that_a_subclass_hands_on_is_checked(value):
    package(".", "mine")
    with pytest.raises(InputError, match=f"bonus_scale={value} is not allowed"):
        Subject.of(f"mypkg.ag:Agent:bonus_scale={value}")


def test_a_class_may_give_a_word_its_own_meaning():
    Path("agent.py").write_text(AGENT.format("").replace("n=3", "bonus_scale='auto'"))
    assert Subject.of("agent.py:Agent:bonus_scale=auto").settings == {"bonus_scale": "auto"}
