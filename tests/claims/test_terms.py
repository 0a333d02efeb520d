"""The language of statements: printing, evaluation and its messages."""

import math

import numpy as np
import pytest

import verify
from verify import (
    InputError,
    Max,
    log,
    max_over,
    next_stage,
    previous,
    quantity,
    running_max,
    running_sum,
    sqrt,
)
from verify.claims.evaluate import Pass, Program, evaluate
from verify.claims.printing import latex, text
from verify.claims.quantity import Quantity

a, b, c = (Quantity(name) for name in "abc")
x = Quantity("x", axes="episode stage")


@pytest.mark.parametrize(
    "source",
    [
        "a - (b - c)",
        "a - b - c",
        "a / (b * c)",
        "a / b * c",
        "(a + b) * c",
        "-(a + b)",
        "(-a) ** 2",
        "(a ** b) ** c",
        "a ** (b ** c)",
        "a / (2 / 3)",
        "a * (b / c)",
        "2 * sqrt(a * b / c)",
        "a ** -1",
        "1e-9 * a",
        "a - -2",
    ],
)
def test_what_is_printed_is_what_is_evaluated(source):
    numbers = {"a": 1.7, "b": 2.3, "c": 0.6}
    expected = eval(source, {"sqrt": math.sqrt}, numbers)
    term = eval(source)
    assert evaluate(term, numbers) == pytest.approx(expected)
    assert eval(text(term).replace("^", "**"), {"sqrt": math.sqrt}, numbers) == pytest.approx(expected)


def test_latex_keeps_the_authors_form():
    assert latex(a <= 2 * sqrt(b * c / a)) == r"a \le 2 \, \sqrt{\frac{b \, c}{a}}"
    assert latex((1 + 1 / a) ** a) == r"{\left(1 + \frac{1}{a}\right)}^{a}"


def test_axes_align_by_name():
    @quantity(axes="state stage")
    def table():
        return np.arange(6).reshape(3, 2)

    found = evaluate(x * table, {"x": np.array([[1.0, 10.0]])})
    assert (x * table).axes == ("episode", "stage", "state")
    assert found.tolist() == [[[0, 2, 4], [10, 30, 50]]]


def test_memories_span_blocks_and_a_shared_sum_is_counted_once():
    data = np.random.default_rng(0).normal(size=(20, 3))
    terms = [
        running_sum(x),
        running_sum(x) + running_sum(x),
        running_max(x),
        previous(x, 7),
        next_stage(x),
        max_over(x, "stage"),
    ]
    program = Program({}, fixed=["mdp"])
    step = Pass(program, [program.add(term) for term in terms])
    parts = [step({"x": data[rows], "k": rows}) for rows in np.split(np.arange(20), [1, 9])]
    expected = [
        data.cumsum(0),
        2 * data.cumsum(0),
        np.maximum.accumulate(data),
        np.vstack([[7] * 3, data[:-1]]),
        np.column_stack([data[:, 1:], np.zeros(20)]),
        data.max(1),
    ]
    for found, wanted in zip(zip(*parts, strict=True), expected, strict=True):
        np.testing.assert_allclose(np.concatenate(found), wanted)


def test_integers_neither_wrap_nor_refuse_negative_powers():
    assert evaluate(2**a + a**-1, {"a": np.int64(100)}) == 2.0**100


def test_numpy_functions_build_terms():
    assert text(np.float64(2) * np.sqrt(a) <= np.maximum(a, b)) == text(2 * sqrt(a) <= Max(a, b))


@pytest.mark.parametrize(
    ("mistake", "cure"),
    [
        (lambda: a <= b <= c, "chain"),
        (lambda: min(a, b), "Min"),
        (lambda: a ^ 2, r"\*\* 2"),
        (lambda: math.sqrt(a), "from verify"),
        (lambda: log(len), "@quantity"),
        (lambda: running_sum(a), "no axes"),
        (lambda: verify.Lemma("x", a + b), "a <= b"),
        (lambda: verify.Lemma("x", a <= b, given=a <= b), "where"),
        (lambda: evaluate(quantity(axes="stage")(lambda: np.ones((2, 2))), {}), "one name in `axes=`"),
        (
            lambda: evaluate(x + quantity(axes="stage")(lambda: np.ones(5)), {"x": np.ones((1, 2))}),
            "length 2",
        ),
    ],
)
def test_mistakes_name_their_cure(mistake, cure):
    with pytest.raises(InputError, match=cure):
        mistake()
