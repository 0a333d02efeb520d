"""Users' files and folders: which lemmas they state, what they import, and how they reach workers."""

import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import verify
from verify.base.errors import InputError
from verify.loading import catalogue
from verify.loading.catalogue import select
from verify.loading.sources import Source

HEAD = "from verify import *\nx = real(0, 1)\n"
SCRIPT = "raise SystemExit('an unrelated script ran')\n"
PAPER = {
    "paper/__init__.py": "CONTENTS = ('setup', 'main')\nfrom verify import real\nx = real(0, 1)",
    "paper/setup.py": "from verify import Lemma\nfrom . import x\nbase = Lemma('base', x <= 1)",
    "paper/main.py": (
        "from .tools.make import at_most\nfrom paper.setup import base\nfrom . import x\n"
        "at_most('main', x, 2, rests_on=base)"
    ),
    "paper/appendix/late.py": (
        "from verify import Lemma, quantity\nfrom .. import x\n"
        "@quantity\ndef half(x):\n    from ..constants import HALF\n    return HALF * x\n"
        "Lemma('late', half <= 0.25)"
    ),
    "paper/constants.py": "HALF = 0.5",
    "paper/tools/make.py": "import verify\ndef at_most(id, a, b, **k): return verify.Lemma(id, a <= b, **k)",
    "paper/family/__init__.py": HEAD + "Lemma('no-statement', x <= 0)",
    "paper/plot.py": "import verify\nfrom .setup import base\nverify.run(base)\n" + SCRIPT,
    "paper/try.py": HEAD + "if __name__ == '__main__':\n    run(Lemma('tried', x <= 0))\n" + SCRIPT,
    "paper/.old/main.py": HEAD + "Lemma('main', x <= 0)",
}


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text + "\n")


def ids(*patterns):
    return [entry.id for entry in select(patterns)]


WAYS = {
    "bare": "Lemma('a', x <= 1)",
    "tuple": "pair = (Lemma('a', x <= 1),)",
    "dict": "table = {'a': Lemma('a', x <= 1)}",
    "append": "found = []\nfound.append(Lemma('a', x <= 1))",
    "rebound": "for c in 'a':\n    bound = Lemma(c, x <= 1)\nbound = None",
    "if": "if x is not None:\n    bound = Lemma('a', x <= 1)",
    "class": "class Section:\n    bound = Lemma('a', x <= 1)",
    "factory": "def make(id): return Lemma(id, x <= 1)\nmake('a')",
    "lambda": "make = lambda id: Lemma(id, x <= 1)\nlist(map(make, 'a'))",
    "partial": "import functools\nmake = functools.partial(Lemma, 'a')\nmake(x <= 1)",
    "decorator": "def lemma(f): return Lemma(f.__name__, f())\n@lemma\ndef a(): return x <= 1",
    "alias": "from verify import Lemma as Claim\nClaim('a', x <= 1)",
    "two imports": "import numpy as np, verify\nverify.Lemma('a', x <= np.e)",
    "helper": "from helper import at_most as bound\nbound('a', x, 1)",
    "helper's module": "import helper\nhelper.at_most('a', x, 1)",
    "copy": "import dataclasses\nfrom verify.lemmas.tabular.optimism import *\n"
    "dataclasses.replace(optimism, id='a')",
    "variant": "a = Lemma('a', x <= 1, wrong=Wrong('less', statement=x <= 0))\nwrong = a.variant()",
}


@pytest.mark.parametrize("way", WAYS)
def test_a_lemma_counts_however_it_is_made(way):
    helper = "from verify import Lemma\ndef at_most(id, a, b): return Lemma(id, a <= b)"
    write({"notes/draft.py": HEAD + WAYS[way], "notes/helper.py": helper})
    assert ids("notes") == ids("notes/draft.py") == ["a"]
    assert select(["notes"])[0].lemma.origin == Path("notes/draft.py").resolve()


def test_an_imported_lemma_belongs_to_the_file_that_states_it():
    write(
        {"one.py": HEAD + "a = Lemma('a', x <= 1)", "two.py": HEAD + "from one import a\nLemma('b', x <= 2)"}
    )
    assert ids("two.py") == ["b"]
    assert ids("two.py", "one.py", ".") == ["b", "a"]


def test_a_folder_gives_its_lemmas_in_reading_order_and_runs_no_script():
    write(PAPER)
    base, main, late = select(["paper"])
    assert [x.address for x in (base, main, late)] == [
        "paper/setup.py::base",
        "paper/main.py::main",
        "paper/appendix/late.py::late",
    ]
    assert main.lemma.rests_on == (base.lemma,)


def test_one_lemma_is_selected_and_its_command_checks_no_other():
    write({"draft.py": HEAD + "Lemma('true', x <= 1)\nLemma('false', x <= 0.5)"})
    assert ids("draft.py::true") == ids(".::t*") == ["true"]
    words = verify.run("draft.py", profile="quick", jobs=1)["false"].command.split()
    assert ids(words[2].strip("'")) == ["false"]


@pytest.mark.parametrize(
    ("files", "pattern", "message"),
    [
        ({"a.py": HEAD + "Lemma('bound', x <= 1)"}, "a.py::buond", "Did you mean 'bound'"),
        ({"p/a.py": SCRIPT}, "p", "no file in p states a lemma"),
        ({"p/a.py": HEAD + "Lemma('a', x <= "}, "p", "p/a.py, line 3: this is not valid Python"),
        ({"a.py": "import b", "b.py": "\n1 / 0"}, "a.py", "a.py: b.py, line 2: ZeroDivisionError"),
        ({"a.py": "from .gone import b"}, "a.py", "No module named 'gone'"),
        ({f"p/{n}.py": HEAD + "Lemma('a', x <= 1)" for n in "ab"}, "p", "two lemmas have the id 'a'"),
        ({"a.py": HEAD + "Lemma('a', x <= 1)", "a/__init__.py": ""}, "a.py", "Rename one"),
    ],
)
def test_what_cannot_be_loaded_is_named(files, pattern, message):
    write(files)
    with pytest.raises(InputError, match=message):
        select([pattern])


@pytest.mark.parametrize(
    ("home", "body"),
    [
        ("config.py", "import config\ndef value(): return config.VALUE"),
        ("config.py", "def value():\n    from config import VALUE\n    return VALUE"),
        ("config.py", "from . import config\ndef value(): return config.VALUE"),
        ("lib/config.py", "import lib.config\ndef value(): return lib.config.VALUE"),
        (
            "lib/config.py",
            "import importlib\nc = importlib.import_module('lib.config')\nvalue = lambda: c.VALUE",
        ),
        (
            "src/config.py",
            "import sys\nsys.path.append(__file__[:-7] + 'src')\nimport config\nvalue = lambda: config.VALUE",
        ),
    ],
)
def test_each_folder_gets_its_own_module_of_a_name(home, body):
    for n in (1, 2):
        write({f"v{n}.0/{home}": f"VALUE = {n}", f"v{n}.0/main.py": body})
    loaded = [Source.read(f"v{n}.0/main.py").module() for n in (1, 2)]
    assert [module.value() for module in loaded] == [1, 2]


def test_an_edited_helper_takes_effect_in_the_same_process():
    write({"main.py": "from config import VALUE", "config.py": "VALUE = 1"})
    before = Source.read("main.py")
    write({"config.py": "VALUE = 2"})
    assert before.module().VALUE == 1
    assert Source.read("main.py").module().VALUE == 2


def test_a_package_far_above_a_file_is_not_run():
    write({"__init__.py": SCRIPT, "work/draft.py": HEAD + "Lemma('a', x <= 1)"})
    assert ids("work/draft.py") == ["a"]


def test_a_folder_is_checked_where_it_does_not_exist():
    write(PAPER)
    sent = pickle.dumps(select(["paper"]))
    shutil.rmtree("paper")
    code = (
        "import pickle, sys\nfrom verify.claims.quantity import Quantity\n"
        "entries = pickle.load(sys.stdin.buffer)\n"
        "half = next(x for x in entries[2].lemma.links[0].walk() if getattr(x, 'name', '') == 'half')\n"
        "print(*(x.id for x in entries), half.function(3))"
    )
    assert (
        subprocess.check_output([sys.executable, "-c", code], input=sent).split()
        == b"base main late 1.5".split()
    )


def test_a_copy_of_the_catalogue_is_the_catalogue_until_it_is_edited():
    shutil.copytree(catalogue.folder(), "lemmas", ignore=shutil.ignore_patterns("__pycache__"))
    listed = select(["lemmas/bandit"])
    assert all(entry.listed for entry in listed)
    with Path("lemmas/bandit/regret.py").open("a") as file:
        file.write("# edited\n")
    own = select(["lemmas/bandit"])
    assert not any(entry.listed for entry in own)
    assert [entry.id for entry in own] == [entry.id for entry in listed]
