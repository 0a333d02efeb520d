"""The helpers of a quantity mean what they meant where its lemma was stated."""

import pytest

import verify as v

SOURCE = """
from verify import Lemma, quantity, real

x = real(0, 1)
calls = 0


def times(x, depth):
    global calls
    calls += 1
    return times(x, depth - 1) if depth else c * x


for c in (2, 0.5):

    @quantity
    def scaled(x):
        return times(x, 2)

    Lemma(f"claim-{c}", scaled <= 1)
"""


def ratios(*lemmas):
    found = v.run(*lemmas, profile="quick", jobs=1)
    return found["claim-2"].max_ratio, found["claim-0.5"].max_ratio


def test_a_global_that_a_helper_reads(tmp_path):
    (file := tmp_path / "loop.py").write_text(SOURCE)
    assert ratios(str(file)) == (2, 0.5)


def test_a_local_that_a_helper_reads():
    x, lemmas = v.real(0, 1), []  # noqa: F841

    def times(x):
        return c * x

    for c in (2, 0.5):

        @v.quantity
        def scaled(x):
            return times(x)

        lemmas.append(v.Lemma(f"claim-{c}", scaled <= 1))
    assert ratios(*lemmas) == (2, 0.5)


def test_one_quantity_cannot_have_two_meanings():
    x, c = v.real(0, 1), 2  # noqa: F841

    def times(x):
        return c * x

    @v.quantity
    def scaled(x):
        return times(x)

    v.Lemma("first", scaled <= 1)
    c = 0.5
    with pytest.raises(v.InputError, match="`c` was given a new value"):
        v.Lemma("second", scaled <= 1)
