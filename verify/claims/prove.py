"""Decides a statement about numbers for all their values.

z3 gets a budget of steps and not of time, so the answer does not depend on the machine. Its models are only
suggestions: one counts as a counterexample once ball arithmetic agrees, and otherwise sharpens the axioms.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import sympy
import z3

from verify.claims.inputs import Inputs, Point
from verify.claims.lemma import Lemma
from verify.claims.printing import text
from verify.claims.prove_sympy import Expression, Translation, UnsupportedError, simplified
from verify.claims.prove_z3 import Encoding, Formula
from verify.claims.terms import Term

_STEPS = 400_000  # z3's rlimit for one question
_REFINEMENTS = 6


@dataclass
class Proof:
    doubt: str = ""  # why it is not proved, or nothing
    axioms: list[str] = field(default_factory=list)
    counterexample: Point | None = None
    examples: list[Point] = field(default_factory=list)  # at which z3 thinks that the premises hold


def prove(lemma: Lemma, domain: Inputs, refutes: Callable[[Point], bool]) -> Proof:
    """`refutes` says whether a point is a certified counterexample."""
    try:
        return _Prover(lemma, domain, refutes).decide()
    except UnsupportedError as error:
        return Proof(f"the prover gave up: {error}")


def satisfying(lemma: Lemma, domain: Inputs) -> list[Point] | None:
    """Points that may meet the lemma's conditions, or None if it is proved that none does."""
    try:
        return _Prover(lemma, domain, lambda point: False).examples()
    except UnsupportedError:
        return []


class _Prover:
    def __init__(self, lemma: Lemma, domain: Inputs, refutes: Callable[[Point], bool]):
        self.lemma, self.refutes, self.proof = lemma, refutes, Proof()
        self.translate = Translation(domain.ranges)
        conditions = [x for x in (*lemma.assumes, lemma.where) if isinstance(x, Term)]
        self.premises = [*self.translate.bounds, *(simplified(self.translate(x)) for x in conditions)]

    def examples(self) -> list[Point] | None:
        question = self._ask(sympy.false)
        found = list(question.points(1))
        for _ in range(_REFINEMENTS):
            if question.whole or not question.refine():
                break
            found = list(question.points(1))
        return None if question.answer == z3.unsat else found

    def decide(self) -> Proof:
        self.proof.examples = self.examples() or []
        for link in self.lemma.links:
            for part, need in self.translate.domains(link):
                if not self._holds(simplified(need)):
                    self.proof.doubt = f"the prover could not show that {text(part)} is always defined"
                    return self.proof
        for link in reversed(self.lemma.links):
            if not self._holds(simplified(self.translate(link))):
                self.proof.doubt = f"the prover gave up on {text(link)}"
                break
            self.premises.append(simplified(self.translate(link)))  # a chain's links give its conclusion
        return self.proof

    def _ask(self, claim: Expression) -> "_Question":
        return _Question(self.translate, [*self.premises, sympy.Not(claim)])

    def _holds(self, claim: Expression) -> bool:
        if claim is sympy.true:
            return True
        question = self._ask(claim)
        for attempt in range(3 + _REFINEMENTS):
            for point in question.points(min(attempt, 2)):
                if self.refutes(point):
                    self.proof.counterexample = point
                    return False
            if question.answer == z3.unsat:
                self.proof.axioms = list(dict.fromkeys([*self.proof.axioms, *question.used]))
                return True
            if attempt >= 2 and not question.refine():
                break
        return False


class _Question:
    """Whether some values meet all of `constraints`."""

    def __init__(self, translate: Translation, constraints: list[Expression]):
        self.encode = Encoding()
        self.unknowns = {key: (symbol, self.encode(symbol)) for key, symbol in translate.symbols.items()}
        self.constraints = [self.encode(x) for x in constraints]
        self.constraints += [Encoding.whole(x) for symbol, x in self.unknowns.values() if symbol.is_integer]
        self.answer, self.model = z3.unknown, None
        self.used: list[str] = []

    def points(self, strength: int) -> Iterator[Point]:
        """Ask z3, and give the points that its model suggests: a rounded one first."""
        axioms = list(self.encode.axioms(strength))
        known = [*self.encode.facts, *(axiom for _, axiom in axioms)]
        solver = self._solver(*self.constraints, *known)
        self.answer, self.used = solver.check(), [*(name for name, _ in axioms), *self.encode.assumed]
        if self.answer == z3.unsat and self._solver(*known).check() == z3.unsat:
            raise UnsupportedError("its axioms contradict each other here")
        self.model = solver.model() if self.answer == z3.sat else None
        for digits in (3, 17) if self.model is not None else ():
            yield {
                key: round(self._value(x)) if symbol.is_integer else float(f"{self._value(x):.{digits}g}")
                for key, (symbol, x) in self.unknowns.items()
            }

    def _solver(self, *constraints: Formula) -> Any:
        solver = z3.Tactic("qfnra-nlsat", self.encode.context).solver()
        solver.set("rlimit", _STEPS)
        solver.add(*constraints)
        return solver

    @property
    def whole(self) -> bool:
        """Whether the model, if there is one, gives each integer a whole value."""
        integers = [x for symbol, x in self.unknowns.values() if symbol.is_integer]
        return self.model is None or all(self._value(x).is_integer() for x in integers)

    def refine(self) -> bool:
        """Rule out a spurious model: add the logarithms near it, and the gaps between its integers."""
        if self.model is None:
            return False
        near = {f"{self._value(pair.x):.2g}" for pair in self.encode.pairs if pair.constant is None}
        before = len(self.constraints) + len(self.encode.pairs)
        for value in sorted(x for x in map(sympy.Rational, near) if x > 0):
            self.encode(sympy.log(value, evaluate=False))
        for symbol, x in self.unknowns.values():
            if symbol.is_integer and not self._value(x).is_integer():
                self.constraints.append(Encoding.whole(x, int(self._value(x))))
        return len(self.constraints) + len(self.encode.pairs) > before

    def _value(self, x: Formula) -> float:
        model: Any = self.model
        value = model.eval(x, model_completion=True)
        fraction = (value.approx(40) if z3.is_algebraic_value(value) else value).as_fraction()
        return float(max(-(10**300), min(fraction, 10**300)))
