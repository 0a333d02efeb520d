"""Exact reductions to the setting of the texts: no terminal states, rewards in [0, 1] and one start state."""

from dataclasses import dataclass, replace

import numpy as np

from verify.base.arrays import Bools, Floats
from verify.episodic.mdp import MDP, Instance
from verify.instances.entries import Entries
from verify.instances.limits import require_entries


@dataclass(frozen=True, eq=False)
class RawModel:
    """A valid model in its owner's terms."""

    entries: Entries
    r: Floats  # [H, S, A]: mean rewards, of any size
    start: Floats  # [S]: a distribution
    terminal: Bools  # [S]: an episode that reaches one of these states earns nothing more
    notes: tuple[str, ...] = ()
    features: Floats | None = None
    state_features: Floats | None = None
    function_class: tuple[Floats, ...] | None = None


def reduced(source: RawModel) -> Instance:
    """An instance in which every policy has the value that it has in `source`, up to scale and offset."""
    source = _absorbing(source) if source.terminal.any() else source
    instance = Instance(
        source.entries.mdp(source.r, int(source.start.argmax())),
        features=source.features,
        state_features=source.state_features,
        function_class=source.function_class,
        notes=source.notes,
    )
    if source.r.min() < 0 or source.r.max() > 1:
        instance = _rescaled(instance)
    return _with_fixed_start(instance, source) if np.count_nonzero(source.start) > 1 else instance


def _absorbing(source: RawModel) -> RawModel:
    _, S, A = source.r.shape
    state = source.entries.row // A % S
    target = np.where(source.terminal[state], state, source.entries.target)
    count = np.count_nonzero(source.terminal)
    return replace(
        source,
        entries=source.entries._replace(target=target),
        r=np.where(source.terminal[:, None], 0.0, source.r),
        notes=(
            *source.notes,
            f"Terminal states ({count} of {S}) absorb, and earn nothing in the source's units.",
        ),
    )


def _rescaled(instance: Instance) -> Instance:
    """Every episode lasts H stages, so the values of stage h shift by H - h times the rewards' shift."""
    mdp, functions = instance.mdp, instance.function_class
    low, high = float(mdp.r.min()), float(mdp.r.max())
    shift, scale = (low, high - low) if high > low else (min(low, 0.0), abs(low))
    note = (
        f"Rewards from {low:.10g} to {high:.10g} are mapped into [0, 1]: a start value v is worth "
        f"{scale:.10g} v {'-' if shift < 0 else '+'} {abs(shift) * mdp.H:.10g} in the source's units."
    )
    if functions is not None:
        functions = tuple((f - shift * (mdp.H - h)) / scale for h, f in enumerate(functions))
        note += " The function class is mapped with them."
    return replace(
        instance,
        mdp=replace(mdp, r=(mdp.r - shift) / scale),
        function_class=functions,
        scale=scale,
        offset=shift * mdp.H,
        notes=(*instance.notes, note),
    )


def _with_fixed_start(instance: Instance, source: RawModel) -> Instance:
    """A new last state, which pays nothing, draws the start at a new first stage."""
    H, S, A = source.r.shape
    r = np.pad(instance.mdp.r, ((1, 0), (0, 1), (0, 0)))
    states = np.flatnonzero(source.start)
    require_entries(A * len(states), "the transitions of the random start")
    draw = Entries(
        S * A + np.arange(A).repeat(len(states)), np.tile(states, A), np.tile(source.start[states], A)
    )
    if instance.mdp.rows.stride == 0 and instance.function_class is None:
        r[0] = r[1]  # no episode returns to the new state, so stages that were alike can stay so
        mdp = source.entries.joined(draw).mdp(r, S)
    else:
        mdp = _after_draw(source.entries, draw, instance.mdp).mdp(r, S)
    note = (
        f"The start is random among {len(states)} states: an added state {S} draws it at an added stage 0, "
        f"so lemmas see S={S + 1} and H={H + 1}."
    )
    if source.features is not None or source.state_features is not None:
        note += " That state has a feature coordinate of its own."
    return replace(
        instance,
        mdp=mdp,
        features=_with_own_coordinate(instance.features),
        state_features=_with_own_coordinate(instance.state_features),
        function_class=instance.function_class and _with_first_stage(instance.function_class, mdp),
        notes=(*instance.notes, note),
        source_sizes=(S, A, H),
    )


def _after_draw(entries: Entries, draw: Entries, mdp: MDP) -> Entries:
    """Stage 0 draws the start. All other cells of that stage, and of the new state, lead to the new state."""
    H, S, A = mdp.r.shape
    if mdp.rows.stride == 0:
        require_entries(H * len(entries.row), "the transitions")
        entries = entries.joined(*(entries.moved(h * S * A) for h in range(1, H)))
    later = entries.moved((entries.row // (S * A) + 1) * A + S * A)
    idle = np.zeros((H + 1, S + 1, A), dtype=bool)
    idle[0, :S] = idle[1:, S] = True
    return draw.joined(later, Entries.certain(np.flatnonzero(idle), S))


def _with_own_coordinate(features: Floats | None) -> Floats | None:
    """Features for one more state, orthogonal to all others. What was linear stays so."""
    if features is None:
        return None
    wider = np.pad(features, [(0, 1), *[(0, 0)] * (features.ndim - 2), (0, 1)])
    wider[-1, ..., -1] = 1.0
    return wider


def _with_first_stage(functions: tuple[Floats, ...], mdp: MDP) -> tuple[Floats, ...]:
    """The class is 0 at the new state, and the new stage holds its backups. What was complete stays so."""
    later = [np.pad(stage, ((0, 0), (0, 1), (0, 0))) for stage in functions]
    return (mdp.mean_next(0, later[0].max(axis=2)), *later)
