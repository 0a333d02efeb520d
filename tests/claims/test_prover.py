"""`prove=True`: true steps are proved, and no false or undefined one is."""

import math

import pytest

import verify
from verify import Lemma, Max, Min, chain, e, exp, floor, harmonic, integer, log, real, select, sqrt, vectors
from verify.claims.prove import prove
from verify.loading.catalogue import catalogue

u, x, y = real(0, 1), real(0, math.inf), real(1, math.inf)
n, z = integer(1, math.inf), real(-math.inf, math.inf)

# Each true statement, and a false one so near to it that drawn points would hardly tell them apart.
PAIRS = {
    "logarithm": (u <= 2 * log(1 + u), u <= 1.4426 * log(1 + u)),
    "chord": (u * log(2) <= log(1 + u), u * log(2.000001) <= log(1 + u)),
    "growth": ((1 + 1 / n) ** n <= e, (1 + 1 / n) ** n <= 2.718281),
    "roots": (2 * sqrt(n) + 1 / sqrt(n + 1) <= 2 * sqrt(n + 1), 2 * sqrt(n) + 1 / sqrt(n) <= 2 * sqrt(n + 1)),
    "am-gm": (2 * sqrt(u * x) <= u / y + y * x, 2.000001 * sqrt(u * x) <= u / y + y * x),
    "exponential": (1 + z <= exp(z), 1 + 1.001 * z <= exp(z)),
    "tangent": (log(y) <= y / e, log(y) <= y / 2.7183),
    "clip": (Min(x, 1) <= 2 * x / (1 + x), Min(x, 1) <= 1.999 * x / (1 + x)),
    "absolute": (Max(z, 0) == (z + abs(z)) / 2, Max(z, 0) == abs(z)),
    "whole": (0 <= (n - 3) * (n - 4), 0 <= (y - 3.1) * (y - 3.1001)),
    "floor": (y / 2 <= floor(y), y / 1.999 <= floor(y)),
    "harmonic": (harmonic(n) <= 1 + log(n), harmonic(n) <= 0.999 + log(n)),
    "guarded": (select(x > 0, x / x, 1) == 1, select(x > 0, x / x, 0) == 1),
    "chain": (chain(u / (1 + u), log(1 + u), u), chain(u / (1 + u), u, log(1 + u))),
    "strict": (u < 1 + y, u < y),
    "constants": (log(2) <= 0.6931471805599454, log(2) <= 0.6931471805599453),
}


def decided(statement, **fields):
    return verify.run(Lemma("claim", statement, prove=True, **fields), profile="quick", jobs=1)["claim"]


@pytest.mark.parametrize("name", PAIRS)
def test_the_true_one_is_proved_and_its_neighbour_is_refuted(name):
    true, false = map(decided, PAIRS[name])
    assert (true.verdict, false.verdict) == ("proved", "violated")
    assert false.violation.certificate.startswith("certified")


@pytest.mark.parametrize("name", PAIRS)
def test_the_prover_on_its_own_never_proves_the_false_one(name):
    lemma = Lemma("claim", PAIRS[name][1], prove=True)
    assert prove(lemma, lemma.domains[0], lambda point: False).doubt


@pytest.mark.parametrize("id", [id for id, lemma in catalogue().items() if lemma.prove and not lemma.erratum])
def test_the_catalogues_scalar_steps_are_proved(id):
    assert verify.run(id, profile="quick", jobs=1)[id].verdict == "proved"


def test_axioms_are_listed_only_where_there_are_some():
    assert any("ln" in axiom for axiom in decided(PAIRS["growth"][0]).axioms)
    assert decided(PAIRS["am-gm"][0]).axioms == []


def test_a_hole_in_the_domain_is_not_cancelled_away():
    assert decided((u - 0.37) / (u - 0.37) <= 1).verdict in ("violated", "inconclusive")
    assert decided((u - 0.37) / (u - 0.37) <= 1, where=u != 0.37).verdict == "proved"


def test_impossible_premises_prove_nothing():
    with pytest.raises(verify.InputError, match="impossible"):
        decided(u <= 0, where=u > y)


def test_what_the_prover_does_not_know_is_inconclusive():
    found = decided(verify.norm(vectors(dim=2)) <= 1)
    assert found.verdict == "inconclusive"
    assert "gave up" in found.reason
