"""Holds the product against the judge, and shrinks a statement on which they disagree."""

from dataclasses import dataclass, replace

import numpy as np
from judge.checks import relations
from judge.domains import RUNS, SAMPLES, at_inputs
from judge.expected import Expected
from judge.product import Batch
from judge.statements import NUMBER_FIELDS, TERM_FIELDS, Part
from judge.terms import Node, apply, value

import verify

BATCH = 100  # statements in one call of the product


@dataclass
class Comparison:
    batch: Batch
    index: int
    result: object  # None where the product refused the statement or crashed
    expected: Expected
    disagreements: dict

    @property
    def statement(self):
        return self.batch.statements[self.index]

    @property
    def verdict(self):
        return "refused" if self.result is None else self.result.verdict

    def __str__(self):
        return f"{self.batch.lemma(self.index)}\n    with seed {self.batch.seed}: {self.disagreements}"


def compare(domain, statements, folder, seed=0, **options):
    """A Comparison for each statement, in no particular order. Each batch has an MDP and noise of its own."""
    sized = {}
    for statement in statements:
        sized.setdefault(_batch_size(domain, statement), []).append(statement)
    groups = [group[i : i + size] for size, group in sized.items() for i in range(0, len(group), size)]
    for i, group in enumerate(groups):
        yield from _compare(Batch(domain, group, folder, seed + i, **options))


def _batch_size(domain, statement):
    """The further runs of probability claims could not be told apart, and a refusal ends the whole call."""
    if domain is RUNS:
        if statement.fails_at_most:
            return 1
        names = statement.names()  # an agent may hide its bonus from a batch that does not read it
        return 10 if "bonus" not in names and names & {"own_bonus", "declared_bonus", "value_cap"} else BATCH
    if domain is SAMPLES:
        return 1 if _lacks_trials(statement) else 5
    with np.errstate(all="ignore"):
        conditions = [x for x in (statement.where, *statement.assumes) if x]
        points = map(at_inputs, statement.points())
        met = (all(any(y.value for y in value(x, point).flat) for x in conditions) for point in points)
        return BATCH if not conditions or any(met) else 4


def _lacks_trials(statement):
    return any("trial" not in x.left.axes | x.right.axes for x in relations(statement))


def _compare(batch):
    try:
        results = batch.results()
    except Exception as error:
        if len(batch.statements) == 1:
            return [_refused(batch, error)]
        half = len(batch.statements) // 2
        halves = batch.statements[:half], batch.statements[half:]
        return [x for statements in halves for x in _compare(replace(batch, statements=statements))]
    with np.errstate(all="ignore"):
        pairs = enumerate(zip(results, batch.expected([x.runs for x in results]), strict=True))
        return [Comparison(batch, i, x, expected, expected.disagreements(x)) for i, (x, expected) in pairs]


def _refused(batch, error):
    """An impossible condition is refused, and so is a relation about samples that is not about each trial."""
    with np.errstate(all="ignore"):
        [expected] = batch.expected([100])
    words = str(error) if isinstance(error, verify.InputError) else ""
    if "trial by trial" in words:
        rightly = _lacks_trials(batch.statements[0])
    else:
        rightly = "impossible" in words and not any(check.applies.surely for check in expected.checks)
    return Comparison(batch, 0, None, expected, {} if rightly else {"error": repr(error)})


def smallest(found):
    """Simplify the statement for as long as the same field disagrees, on the same MDP and noise."""
    field = next(iter(found.disagreements))
    while True:
        tries = (_compare(replace(found.batch, statements=[x]))[0] for x in _simpler(found.statement))
        simpler = next((x for x in tries if field in x.disagreements), None)
        if simpler is None:
            return found
        found = simpler


def _simpler(statement):
    for name in (*TERM_FIELDS, *NUMBER_FIELDS[1:]):
        if getattr(statement, name):
            yield replace(statement, **{name: None})
    for name, fewest in (("parts", 1), ("examples", 1), ("given", 0), ("assumes", 0)):
        members = getattr(statement, name)
        for i in range(len(members) if len(members) > fewest else 0):
            yield replace(statement, **{name: members[:i] + members[i + 1 :]})
    for i, part in enumerate(statement.parts):
        trial = frozenset().union(*(side.axes for side in part.sides)) & {"trial"}
        shorter = [part.sides[:-1], part.sides[1:]] if len(part.sides) > 2 else []
        for sides in (*shorter, *_with_one_simpler(part.sides)):
            if any(side.literal is None and trial <= side.axes for side in sides):
                parts = (*statement.parts[:i], Part(part.relation, sides), *statement.parts[i + 1 :])
                yield replace(statement, parts=parts)


def _with_one_simpler(nodes):
    """One of them gives way to a part of itself with the same axes."""
    for i, x in enumerate(nodes):
        if isinstance(x, Node):
            parts = [y for y in x.args if isinstance(y, Node) and y.axes == x.axes and y.literal is None]
            for y in (*parts, *(apply(x.name, *args) for args in _with_one_simpler(x.args))):
                yield (*nodes[:i], y, *nodes[i + 1 :])


def report(comparisons, most=3):
    """The first disagreements, shrunk, or nothing."""
    wrong = [x for x in comparisons if x.disagreements]
    return "\n".join(str(smallest(x)) for x in wrong[:most])
