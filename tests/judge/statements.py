"""Statements: their fields, how Hypothesis generates them, and how they are written in a lemma file."""

import random
from dataclasses import dataclass, field, replace

import hypothesis
from hypothesis import strategies
from judge import domains
from judge.terms import TERMS, Node, apply, literal, written

LITERALS = [1, 2, 0, 0.5, 3, 0.1, -1, 0.3, 10, 1.5, 0.7, -0.2, 1 / 3, 1e-3]
TERM_FIELDS = ("where", "trivial", "live_when", "scale")
NUMBER_FIELDS = ("fails_at_most", "proven_at_most", "constant")
HYPOTHESIS = Node("hypothesis")  # an Assumption, which each domain declares


@dataclass(frozen=True)
class Part:
    relation: str  # "chain", or a comparison in `TERMS`
    sides: tuple


@dataclass(frozen=True)
class Statement:
    parts: tuple
    where: Node | None = None
    trivial: Node | None = None
    live_when: Node | None = None
    scale: Node | None = None
    assumes: tuple = ()
    given: tuple = ()
    fails_at_most: float | None = None
    proven_at_most: float | None = None
    constant: float | None = None
    examples: tuple = field(default=(), hash=False)  # its points, unless it is about runs

    def nodes(self):
        sides = [side for part in self.parts for side in part.sides]
        for top in (*sides, *self.assumes, *filter(None, (getattr(self, name) for name in TERM_FIELDS))):
            yield from top.walk()
        for event in self.given:
            yield from event.nodes()

    def names(self):
        return {x.name for x in self.nodes()}

    def jumps(self):
        """Whether a side has a step function in it."""
        names = {x.name for part in self.parts for side in part.sides for x in side.walk() if x.args}
        return any(
            name in ("floor", "ceil", "repeats") or "resetting" in name or TERMS[name].condition
            for name in names
        )

    def points(self):
        """Its examples, less the arrays that it does not use."""
        names = self.names()
        names |= {
            needed
            for name, needed in {"trace": "M", "sums": "a", "Y": "q", "F": "q"}.items()
            if name in names
        }
        return [
            {name: x for name, x in point.items() if name in names or name in "Kdy"}
            for point in self.examples
        ]

    def written(self, id, over, names):
        parts = [_written(part, names) for part in self.parts]
        words = [repr(id), parts[0] if len(parts) == 1 else f"[{', '.join(parts)}]", f"over={over}"]
        words += [f"{name}={written(x, names)}" for name in TERM_FIELDS if (x := getattr(self, name))]
        words += [f"{name}={x!r}" for name in NUMBER_FIELDS if (x := getattr(self, name))]
        if self.assumes:
            words.append(f"assumes=[{', '.join(written(x, names) for x in self.assumes)}]")
        if self.given:
            events = [event.written(f"{id}-event-{i}", over, names) for i, event in enumerate(self.given)]
            words.append(f"given=[{', '.join(events)}]")
        return f"Lemma({', '.join(words)})"


def _written(part, names):
    sides = [written(side, names) for side in part.sides]
    return (
        f"chain({', '.join(sides)})"
        if part.relation == "chain"
        else TERMS[part.relation].written.format(*sides)
    )


def scaled(statement, factor):
    """Both sides of each relation times `factor`, and so the bounds that are in their units."""

    def times(x):
        return x and apply("*", factor, x if x.literal is None else apply("define", x))

    return replace(
        statement,
        parts=tuple(Part(part.relation, tuple(map(times, part.sides))) for part in statement.parts),
        trivial=times(statement.trivial),
        scale=times(statement.scale),
        given=tuple(scaled(event, factor) for event in statement.given),
    )


class Grower:
    """Decodes bytes into a statement. For Hypothesis, one draw of bytes is far faster than a draw a node."""

    def __init__(self, domain, choices):
        self.domain, self.choices, self.depth = domain, iter(choices), 0
        self.rng = random.Random(choices)  # for the points
        self.leaves = [Node(name, axes=frozenset(axes.split())) for name, axes in domain.leaves.items()]
        self.terms = [(name, x) for name, x in TERMS.items() if domain.name in x.domains]

    def pick(self, options):
        return options[next(self.choices, 0) % len(options)]

    def chance(self, share):
        return next(self.choices, 0) >= 256 * (1 - share)

    def axis(self, among=None):
        options = [axis for axis in self.domain.whole_axes if among is None or axis in among]
        return self.pick(options) if options else None

    def literal(self):
        return literal(self.pick(LITERALS))

    def named(self, name):
        return next(x for x in self.leaves if x.name == name)

    def leaf(self, axes):
        options = [x for x in self.leaves if x.axes <= axes]
        if self.chance(0.6):
            options = [x for x in options if x.axes] or options
        found = self.pick(options)
        return found if found.name not in self.domain.opaque or self.chance(0.4) else options[0]

    def number(self, axes):
        """A term with no axes but these."""
        if self.depth <= 0 or not self.chance(0.8):
            return self.leaf(axes)
        if self.chance(0.25):
            return self._applied(axes, [(name, TERMS[name]) for name in "+-*/"])
        return self._applied(axes, [x for x in self.terms if not x[1].condition or self.rng.random() < 0.2])

    def operand(self, axes):
        return self.literal() if self.chance(0.25) else self.number(axes)

    def numbers(self, axes, count):
        found = [self.number(axes), *(self.operand(axes) for _ in range(count - 1))]
        return found[::-1] if self.chance(0.5) else found

    def positive(self, axes):
        return apply("+", apply("abs", self.number(axes)), self.pick([1, 0.5, 0.1]))

    def condition(self, axes):
        names = ["<=", ">=", "<", ">", "<=", ">", "==", "Eq", "!="] + ["&", "|", "~"] * (self.depth > 0)
        return self._applied(axes, [(name, TERMS[name]) for name in names])

    def spanning(self, axes, *needed):
        """A term with all the `needed` axes, and no others but `axes`."""
        axes = frozenset({*axes, *needed})
        return self.extended(self.number(axes), axes, needed)

    def extended(self, x, axes, needed):
        for axis in needed:
            if axis not in x.axes:
                options = [leaf for leaf in self.leaves if axis in leaf.axes]
                timeless = [leaf for leaf in options if "episode" not in leaf.axes - axes]
                other = self.pick([leaf for leaf in options if leaf.axes <= axes] or timeless or options)
                for spare in sorted(other.axes - axes):
                    other = apply("sum_over", other, spare)
                x = (
                    apply(self.pick("+*"), x, other)
                    if x.args or self.chance(0.3)
                    else self._either(x, other, needed)
                )
        return x

    def _either(self, x, other, needed):
        return other if x.axes & set(needed) <= other.axes else apply("+", x, other)

    def _applied(self, axes, options):
        name, rule = self.pick([x for x in options if x[1].adds <= axes])
        self.depth -= 1
        args = rule.draw(self, frozenset(axes))
        self.depth += 1
        return apply(name, *args) if args else self.leaf(axes)

    def side(self, axes, depth=2):
        self.depth = self.pick([depth, depth, depth - 1, depth + 1])
        return self.extended(self.number(axes), axes, axes & {"trial"})

    def same(self, x, axes):
        """Equal to `x` in exact arithmetic, and often not in floats."""
        y = self.leaf(axes)
        return self.pick(
            [
                x,
                apply("-", apply("+", x, y), y),
                apply("*", apply("/", x, 3), 3),
                apply("+", apply("*", 0.3, x), apply("*", 0.7, x)),
                apply("-", apply("+", x, 1e6), 1e6),
                apply("-", apply("Max", x, y), apply("Max", apply("-", y, x), 0)),
            ]
        )

    def above(self, x, axes):
        """A side for `x` to be below: unrelated, or true, or tight, or false by a hair."""
        self.depth = 1
        kind = self.pick(["other", "other", "factor", "factor", "more", "more", "same", "hair", "literal"])
        if kind == "other":
            return self.side(axes)
        if kind == "factor":
            return apply(
                "*", self.pick([2, 0.5, 3, 1.5, 10]), self.pick([apply("abs", x), self.positive(axes)])
            )
        if kind == "more":
            return apply("+", x, self.positive(axes))
        if kind == "hair":
            return apply("*", x, apply(self.pick("+-"), apply("define", 1), self.pick([1e-9, 1e-6, 1e-14])))
        return self.same(x, axes) if kind == "same" else self.literal()

    def part(self, axes):
        relation = self.pick(["<=", "<=", "<=", ">=", "<", ">", "==", "Eq", "chain", "chain"])
        sides = [self.side(axes)]
        if relation in ("==", "Eq") and self.chance(0.7):
            return Part(relation, (sides[0], self.same(sides[0], axes)))
        for _ in range(self.pick([2, 2, 1, 3]) if relation == "chain" else 1):
            last = sides[-1] if sides[-1].literal is None else sides[0]
            sides.append(self.above(last, axes))
        if relation == "chain":  # a relation about samples must be about each trial
            sides[1:-1] = [x if x.literal is None else sides[0] for x in sides[1:-1]]
        return Part(relation, tuple(sides[::-1] if relation in (">=", ">") else sides))

    def statement(self):
        axes = frozenset(self.pick(self.domain.shapes).split())
        fields = {"parts": tuple(self.part(axes) for _ in range(self.pick([1, 1, 1, 1, 2, 3])))}
        self.depth = 1
        if self.chance(0.25):
            fields["where"] = self.condition(axes)
        if self.chance(0.2):
            fields["trivial"] = self.operand(axes)
        if self.chance(0.15):
            fields["live_when"] = self.condition(axes)
        if self.chance(0.08):
            fields["scale"] = self.pick([literal(1e6), literal(1), self.positive(frozenset())])
        if self.chance(0.1):
            fields["constant"] = self.pick([2, 0.5, 7])
        if self.chance(0.12):
            fixed = self.condition(axes - {"trial"} - ({"episode"} if self.domain is domains.RUNS else set()))
            fields["assumes"] = (
                HYPOTHESIS if self.domain is not domains.SAMPLES and self.chance(0.3) else fixed,
            )
        if self.chance(0.15):
            fields["given"] = tuple(self.event(axes) for _ in range(self.pick([1, 1, 2])))
        if self.chance({"inputs": 0, "samples": 0.6, "runs": 0.02}[self.domain.name]):
            fields["fails_at_most"] = self.pick([1e-12, 1e-3, *([0.05, 0.3, 0.6] if "trial" in axes else [])])
            if self.chance(0.2):
                fields["proven_at_most"] = fields["fails_at_most"] / 4
        count = {"inputs": self.pick([1, 2, 2, 3]), "samples": 1, "runs": 0}[self.domain.name]
        points = [domains.draw_inputs(self.rng, 3 if "trial" in axes else 4) for _ in range(count)]
        distinct = {point["y"]: point for point in points}
        return Statement(**fields, examples=tuple(distinct.values()))

    def event(self, axes):
        x = self.side(axes, depth=1)
        part = Part(self.pick(["<=", ">="]), (x, self.operand(axes)))
        return Statement((part,), where=self.condition(axes) if self.chance(0.2) else None)


def generate(domain, count, seed):
    found = []

    @hypothesis.seed(seed)
    @hypothesis.settings(
        max_examples=count,
        database=None,
        deadline=None,
        phases=[hypothesis.Phase.generate],
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    @hypothesis.given(strategies.binary(min_size=200, max_size=200))
    def collect(choices):
        found.append(Grower(domain, choices).statement())

    collect()
    return found
