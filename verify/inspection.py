"""Describes an instance without running anything on it: its sizes, its value and how hard it is."""

from verify.base.errors import InputError
from verify.base.storage import Record
from verify.episodic.mdp import Instance
from verify.measures import Measure, bellman_eluder_dimension, completeness, coverability
from verify.measures.linear_model import why_not_linear
from verify.measures.linear_values import unmet_assumption


class Sizes(Record):
    S: int
    A: int
    H: int


class Bounds(Record):
    """The true value lies between `lower` and `upper`. `value` is the upper one, which a bound may use."""

    value: float
    lower: float
    upper: float
    exact: bool
    over: str  # what was measured


class Assessment(Record):
    """Whether an assumption is met and, if not, why."""

    holds: bool
    witness: str | None


class Inspection(Sizes):
    """Sizes and value are the source's own. All measures are of the reduced model, which lemmas see."""

    name: str
    kind: str
    optimal_value: float
    reduced: Sizes
    scale: float  # a start value v of the reduced model is worth `scale * v + offset`
    offset: float
    stationary: bool
    notes: list[str]
    coverability: Bounds
    bellman_eluder_dimension: Bounds | None  # this and the next need a function class
    complete: Assessment | None
    linear: Assessment | None  # needs features
    linear_values: Assessment | None  # needs features of states too


def inspect(instance: Instance, *, eps: float = 0.1) -> Inspection:
    """`eps` is the scale of the Bellman eluder dimension."""
    if not 0 < eps < float("inf"):
        raise InputError(f"eps is {eps}. Make it a positive number.")
    mdp, has_class = instance.mdp, instance.function_class is not None
    S, A, H = instance.source_sizes or (mdp.S, mdp.A, mdp.H)
    covered = coverability(instance)
    return Inspection(
        S=S,
        A=A,
        H=H,
        name=instance.name,
        kind=instance.kind,
        optimal_value=instance.scale * mdp.optimal_value + instance.offset,
        reduced=Sizes(S=mdp.S, A=mdp.A, H=mdp.H),
        scale=instance.scale,
        offset=instance.offset,
        stationary=mdp.stationary,
        notes=list(instance.notes),
        coverability=_bounds(covered, covered.policies),
        bellman_eluder_dimension=_eluder(instance, eps) if has_class else None,
        complete=_finding(completeness(instance).witness) if has_class else None,
        linear=None if instance.features is None else _finding(why_not_linear(instance)),
        linear_values=None if instance.state_features is None else _finding(unmet_assumption(instance)),
    )


def _eluder(instance: Instance, eps: float) -> Bounds:
    return _bounds(bellman_eluder_dimension(instance, eps), f"the class's policies, at scale {eps:g}")


def _bounds(measure: Measure, over: str) -> Bounds:
    return Bounds(
        value=measure.value, lower=measure.lower, upper=measure.upper, exact=measure.exact, over=over
    )


def _finding(witness: object) -> Assessment:
    return Assessment(holds=witness is None, witness=None if witness is None else str(witness))
