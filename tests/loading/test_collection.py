"""pytest finds the lemmas that `verify run` finds, and imports no other script."""

import shutil

from loading.test_folders import HEAD, PAPER, SCRIPT, WAYS, ids, write

from verify.loading import catalogue


def collected(pytester, *words):
    done = pytester.runpytest_subprocess("--collect-only", "-q", *words)
    assert done.ret == 0, done.stdout.str()
    return [line for line in done.outlines if "::" in line]


def test_each_way_to_state_a_lemma_is_collected(pytester):
    write(
        {
            f"way{i}.py": HEAD + text.replace("'a'", repr(chr(0x3B1 + i)))
            for i, text in enumerate(WAYS.values())
        }
    )
    write(PAPER)
    write(
        {
            "helper.py": HEAD + "def at_most(id, a, b): return Lemma(id, a <= b)",
            "indirect.py": "from helper import at_most, x\nat_most('indirect', x, 1)",
            "train.py": "import verify\nprint('Lemma')\n" + SCRIPT,
            "unused.py": HEAD + "for c in ():\n    Lemma('never', x <= c)",
            "words.py": "class Lemma: pass\nrun = Lemma()\n" + SCRIPT,
        }
    )
    found = [line.partition("::")[2] for line in collected(pytester)]
    assert len(found) == len(WAYS) + 4
    assert sorted(found) == sorted(ids("."))


def test_a_named_file_may_have_relative_imports_or_tests(pytester):
    write(
        {
            "notes/common.py": HEAD,
            "notes/draft.py": "from .common import *\nLemma('a', x <= 1)",
            "notes/both.py": HEAD + "Lemma('b', x <= 1)\ndef test_more(): pass",
        }
    )
    assert sorted(collected(pytester, "notes/draft.py", "notes/both.py")) == [
        "notes/both.py::b",
        "notes/both.py::test_more",
        "notes/draft.py::a",
    ]


def test_a_clone_is_collected_beside_an_installed_copy(pytester):
    shutil.copytree(catalogue.folder(), "lemmas", ignore=shutil.ignore_patterns("__pycache__"))
    assert {line.partition("::")[2] for line in collected(pytester, "lemmas")} == set(catalogue.catalogue())
