"""Models that users hold as arrays, in the layouts of QuantEcon, rlberry and pymdptoolbox."""

from dataclasses import replace
from typing import Any

import numpy as np

from verify.base.arrays import Bools, Floats
from verify.base.errors import InputError
from verify.episodic.mdp import Instance
from verify.instances.entries import Entries
from verify.instances.layouts import Layout, arranged, find_layout, unstacked
from verify.instances.limits import require_entries, require_sizes
from verify.instances.reduction import RawModel, reduced
from verify.instances.validation import (
    distributions,
    numbers,
    start_distribution,
    terminal_mask,
    whole_number,
)

MEAN_REWARDS = "Rewards that depend on the next state are replaced by their means."


def from_arrays(
    P: Any,
    r: Any,
    *,
    H: int | None = None,
    layout: str | None = None,
    start: Any = None,
    terminal: Any = None,
    terminal_pays: Any = None,
    features: Any = None,
    state_features: Any = None,
    function_class: Any = None,
    name: str = "arrays",
) -> Instance:
    """An instance from arrays or nested lists, checked and reduced exactly to the setting of the texts.

    `P` is (S, A, S) or (A, S, S), and `r` is (S, A), (S,) or shaped as `P`. A first axis of stages on either
    makes `H` needless. `layout` ("SAS" or "ASS") is needed where S = A. `start` is a state (0 by default) or
    a distribution, and `terminal` lists or flags states. `features` is (S, A, d) and `state_features` (S, d).
    `function_class` holds an array (n, S, A) for each stage, or is one such array for all.

    Arrays may be sparse, and `P` one matrix (S A, S). With `terminal_pays`, which `layout="rlberry"` implies,
    an episode takes one last step in a terminal state and earns its reward.
    """
    P, r, H = _filled("P", P), _filled("r", r), None if H is None else whole_number("H", H)
    layout = None if layout is None else str(layout).strip()
    pays = _pays(terminal_pays, layout)
    stacked = P.ndim == 2 and P.shape[0] > P.shape[1] and layout is None
    if P.ndim == 2:
        P, r, layout = unstacked(P, r, layout)
    axes = find_layout(P, r, H, layout)
    if (H := axes.H or H) is None:
        raise InputError("P and r have no stage axis, so the horizon is unknown. Add it, as in H=20.")
    require_sizes(S := axes.S, A := axes.A, H)
    ends = np.zeros(S, dtype=bool) if terminal is None else terminal_mask(terminal, S)
    P, notes = _transitions(P, axes, ends)
    r = arranged(r, axes.r)
    if (r != r[..., :1]).any():
        notes += (MEAN_REWARDS,)
    if start is None and S > 1:
        notes += ("No start is given, so episodes start in state 0.",)
    if stacked:
        notes += ("The rows of P are read state by state. If they go action by action, add layout=ASS.",)
    if pays is None and r[:, ends].any():
        notes += (_unpaid(r, ends),)
    row, target = np.nonzero(flat := P.reshape(-1, S))
    source = RawModel(
        Entries(row, target, flat[row, target]),
        np.broadcast_to(_mean_rewards(P, r), (H, S, A)),
        start_distribution(0 if start is None else start, S),
        ends,
        notes,
        None if features is None else _features("features", features, (S, A), H),
        None if state_features is None else _features("state_features", state_features, (S,), H),
        None if function_class is None else _function_class(function_class, S, A, H),
    )
    if not (pays and source.r[:, ends].any()):
        return replace(reduced(source), name=name, kind="arrays")
    return replace(reduced(_with_last_step(source)), name=name, kind="arrays", source_sizes=(S, A, H))


def _pays(value: Any, layout: str | None) -> bool | None:
    """Whether terminal states pay, or None if the user has not said."""
    if value is None:
        return True if (layout or "").upper().partition("/")[0] == "RLBERRY" else None
    if (flag := numbers("terminal_pays", value)).size != 1 or flag.item() not in (0, 1):
        raise InputError("terminal_pays is true or false. Give one of them.")
    return bool(flag.item())


def _unpaid(r: Floats, terminal: Bools) -> str:
    """A note on the rewards that are left out. A model that has no others cannot be meant that way."""
    if not r[:, ~terminal].any():
        raise InputError(
            "only terminal states have rewards, so nothing can be earned unless they pay. Add "
            "terminal_pays=true if they pay once, as in rlberry, or terminal_pays=false if they do not."
        )
    return "Terminal states' rewards are not paid. If they pay once, as in rlberry, add terminal_pays=true."


def _with_last_step(model: RawModel) -> RawModel:
    """The terminal states become ordinary ones, which lead to a new terminal state with features of 0."""
    H, S, A = model.r.shape
    row, target, probability = model.entries
    stage, cell = np.divmod(row, S * A)
    moved = Entries(row + stage * A, np.where(model.terminal[cell // A], S, target), probability)
    last_rows = np.arange(stage.max() + 1)[:, None] * (S + 1) * A + S * A + np.arange(A)
    require_sizes(S + 1, A, H)
    return RawModel(
        moved.joined(Entries.certain(last_rows.ravel(), S)),
        _padded(model.r, 1),
        _padded(model.start, 0),
        np.arange(S + 1) == S,
        (*model.notes, f"Terminal states pay once, and then lead to an added state {S}."),
        None if model.features is None else _padded(model.features, 0),
        None if model.state_features is None else _padded(model.state_features, 0),
        model.function_class and tuple(_padded(stage, 1) for stage in model.function_class),
    )


def _padded(array: Floats, axis: int) -> Floats:
    """With zeros for one more state."""
    return np.insert(array, array.shape[axis], 0.0, axis=axis)


def _filled(name: str, value: Any) -> Floats:
    if (array := numbers(name, value)).size == 0:
        raise InputError(f"{name} has shape {array.shape}, so it is empty. Fill it, or leave it out.")
    return array


def _transitions(P: Floats, axes: Layout, terminal: Bools) -> tuple[Floats, tuple[str, ...]]:
    """`[1 or H, S, A, S]`. A terminal state stays where it is, whatever its rows hold."""
    if terminal.any():
        P = P.copy()
        arranged(P, axes.P)[:, terminal] = (np.flatnonzero(terminal)[:, None] == np.arange(axes.S))[:, None]
    P, notes = distributions("P", P)
    P = arranged(P, axes.P)
    return P[:1] if (P == P[0]).all() else P, notes


def _mean_rewards(P: Floats, r: Floats) -> Floats:
    """Rounding must not carry a mean beyond the rewards that it averages."""
    means = r[..., 0] if r.shape[-1] == 1 else np.einsum("...t,...t->...", P, r)
    return np.clip(means, r.min(axis=-1), r.max(axis=-1))


def _features(name: str, value: Any, leading: tuple[int, ...], H: int) -> Floats:
    array = _filled(name, value)
    if array.shape[:-1] != leading:
        axes, sizes = ", ".join("SA"[: len(leading)]), ", ".join(map(str, leading))
        raise InputError(f"{name} has shape {array.shape}. Give it as ({axes}, d) = ({sizes}, d).")
    require_entries(H * array.shape[-1] ** 2, f"the design matrices of {name}")
    return np.array(array, order="C")


def _function_class(value: Any, S: int, A: int, H: int) -> tuple[Floats, ...]:
    cure = f"Give one array (n, S, A) = (n, {S}, {A}), or one for each of the {H} stages."
    if not (isinstance(value, list | tuple) or np.ndim(value) > 0) or len(value) == 0:
        raise InputError(f"function_class holds no functions. {cure}")
    if _filled("function_class[0]", value[0]).ndim == 2:
        stages = [np.array(_filled("function_class", value), order="C")] * H
    elif len(value) == H:
        stages = [np.array(_filled(f"function_class[{h}]", f), order="C") for h, f in enumerate(value)]
    else:
        raise InputError(f"function_class has {len(value)} stages. {cure}")
    for h, stage in enumerate(stages):
        if stage.shape[1:] != (S, A):
            raise InputError(f"function_class has shape {stage.shape} at stage {h}. {cure}")
    require_entries(sum(stage.size for stage in stages), "the function class")
    return tuple(stages)
