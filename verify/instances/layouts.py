"""Finds which axis of `P` and `r` is which. Where two different models fit, the user must name one."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from verify.base.arrays import Array, Floats
from verify.base.errors import InputError

_P_AXES = ("SAS", "ASS", "HSAS", "HASS")
_LIBRARIES = {"QUANTECON": "SAS", "RLBERRY": "SAS", "PYMDPTOOLBOX": "ASS"}
_WORDS = {"H": "stage", "S": "state", "A": "action"}


class Layout(NamedTuple):
    """The axes of P and of r, as in "HSAS" and "SA". A second S is the next state."""

    P: str
    r: str
    S: int
    A: int
    H: int | None  # None where neither array has a stage axis


def arranged(array: Array, axes: str) -> Array:
    """A view `[stage, state, action, next state]`, with length 1 along the axes that `array` lacks."""
    body = axes.removeprefix("H")
    array = array if axes.startswith("H") else array[None]
    array = array.reshape(*array.shape, *[1] * (4 - array.ndim))
    return array.swapaxes(1, 2) if body == "ASS" else array


def order_of(named: str | None) -> str:
    """The axes of P that a layout names, such as "SAS"."""
    P_axes = (named or "").upper().partition("/")[0]
    return _LIBRARIES.get(P_axes, P_axes)


def unstacked(P: Floats, r: Floats, named: str | None) -> tuple[Floats, Floats, str]:
    """A matrix `P` with a row for each state and action as (S, A, S), with `r` to match, and their layout.

    The rows go state by state, as in QuantEcon, unless the layout is ASS.
    """
    rows, S = P.shape
    if rows % S:
        raise InputError(
            f"P has shape {P.shape}. As one matrix it needs a row for each state and action, so a multiple "
            f"of {S} rows. Where a state lacks an action, repeat the row of another."
        )
    A, order = rows // S, order_of(named)

    def by_state(x: Floats) -> Floats:
        return x.reshape(A, S, -1).swapaxes(0, 1) if order == "ASS" else x.reshape(S, A, -1)

    if order not in ("", "SAS", "ASS"):
        raise InputError(f"layout={named} does not fit P of shape {P.shape}. Choose SAS or ASS.")
    if r.shape == P.shape:
        return by_state(P), by_state(r), "SAS/SAS"
    if r.shape in ((rows,), (rows, 1), (1, rows)):
        r = by_state(r)[..., 0]
    return by_state(P), r, "SAS/HSA" if r.ndim == 3 else "SAS"


def find_layout(P: Floats, r: Floats, H: int | None, named: str | None) -> Layout:
    """The one reading that fits the shapes, the horizon and the layout that the user `named`."""
    fitting = list(_fitting(P.shape, r.shape))
    if not fitting:
        raise InputError(_misfit(P.shape, r.shape))
    if not (chosen := [layout for layout in fitting if named is None or _matches(layout, named)]):
        raise InputError(
            f"layout={named} does not fit P of shape {P.shape} and r of shape {r.shape}. "
            f"Choose {_options(fitting)}."
        )
    if not (timely := [layout for layout in chosen if H is None or layout.H in (None, H)]):
        raise InputError(f"H is {H}, but the stage axis has length {chosen[0].H}. Leave H out.")
    if not all(_same_model(P, r, timely[0], other) for other in timely[1:]):
        raise InputError(
            f"the layout is ambiguous: P has shape {P.shape} and r has shape {r.shape}. "
            f"Name it by adding {_options(timely)}."
        )
    return timely[0]


def _fitting(P_shape: tuple[int, ...], r_shape: tuple[int, ...]) -> Iterator[Layout]:
    for P_axes in _P_AXES:
        for r_axes in dict.fromkeys(["HSA", "SA", "S", P_axes, "H" + P_axes.removeprefix("H")]):
            if (len(P_axes), len(r_axes)) == (len(P_shape), len(r_shape)):
                lengths = set(zip(P_axes + r_axes, P_shape + r_shape, strict=True))
                if len(sizes := dict(lengths)) == len(lengths):
                    yield Layout(P_axes, r_axes, sizes["S"], sizes["A"], sizes.get("H"))


def _matches(layout: Layout, named: str) -> bool:
    """`named` gives P's axes, whose stage axis may go unsaid, and perhaps r's after a slash."""
    r_axes = named.upper().partition("/")[2]
    return order_of(named) in (layout.P, layout.P.removeprefix("H")) and r_axes in ("", layout.r)


def _same_model(P: Floats, r: Floats, one: Layout, other: Layout) -> bool:
    pairs = (arranged(P, one.P), arranged(P, other.P)), (arranged(r, one.r), arranged(r, other.r))
    return all(np.array_equal(*pair) for pair in pairs)


def _options(layouts: list[Layout]) -> str:
    if len({layout.P for layout in layouts}) == len(layouts):
        return " or ".join(f"layout={each.P} for P[{_words(each.P)}]" for each in layouts)
    return " or ".join(
        f"layout={each.P}/{each.r} for P[{_words(each.P)}] with r[{_words(each.r)}]" for each in layouts
    )


def _words(axes: str) -> str:
    words = [_WORDS[axis] for axis in axes]
    return ", ".join([*words[:-1], "next state"] if axes.count("S") == 2 else words)


def _misfit(P_shape: tuple[int, ...], r_shape: tuple[int, ...]) -> str:
    if (layout := next(_fitting(P_shape, P_shape), None)) is None:
        return f"P has shape {P_shape}. Give it as (S, A, S) or (A, S, S), with or without a first axis H."
    S, A, H = layout.S, layout.A, layout.H or "H"
    return (
        f"r has shape {r_shape}, which does not fit P of shape {P_shape}. Give it as (S, A) = ({S}, {A}), "
        f"as (H, S, A) = ({H}, {S}, {A}), as (S,) or in the shape of P."
    )
