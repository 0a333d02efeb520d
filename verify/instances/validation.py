"""Checks the numbers that users supply. Each complaint names the entry as the user would index it."""

import reprlib
from collections.abc import Callable, Iterator, Sequence
from math import prod
from typing import Any

import numpy as np

from verify.base.arrays import Array, Bools, Floats
from verify.base.errors import InputError
from verify.instances.limits import MAX_MAGNITUDE, require_entries

_ROUNDING = 5e-7  # the error of one probability that has six decimals, or single precision
_MOST_LOST = 1e-4  # the mass that may hide in the entries of a row that were rounded to 0
_MOST_AXES = 8


def place(name: str, index: Sequence[Any]) -> str:
    return f"{name}[{', '.join(map(str, index))}]" if len(index) else name


def first(mask: Bools) -> tuple[int, ...]:
    return tuple(map(int, np.unravel_index(mask.argmax(), mask.shape)))


def numbers(name: str, value: Any) -> Floats:
    """`value`, an array or nested lists, as finite floats."""
    array = _rectangular(name, value)
    require_entries(array.size, name)
    with np.errstate(over="ignore", invalid="ignore"):
        array = array.astype(np.float64, copy=False)
    if (bad := ~(np.abs(array) <= MAX_MAGNITUDE)).any():
        cure = f"Every entry must be a finite number, of size at most {MAX_MAGNITUDE:g}."
        if np.isneginf(entry := array[first(bad)]):
            cure += " Replace a forbidden action by a copy of an allowed one, which changes no optimal value."
        raise InputError(f"{place(name, first(bad))} is {entry}. {cure}")
    return array


def whole_number(name: str, value: Any) -> int:
    array = numbers(name, value)
    if array.size != 1 or not array.item().is_integer() or np.asarray(value).dtype == bool:
        raise InputError(f"{name} is {reprlib.repr(array.tolist())}. Make it one whole number.")
    return int(array.item())


def totals(
    sums: Floats, lowest: Floats, nonzeros: Array, width: int, name: Callable[[tuple[int, ...]], str]
) -> tuple[str, ...]:
    """Refuse rows of `width` entries that are no distributions up to rounding. Returns any note."""
    if (negative := lowest < -_ROUNDING / 2).any():
        row = first(negative)
        raise InputError(f"{name(row)} holds the probability {lowest[row]:.9g}. Make every one at least 0.")
    tolerance = _ROUNDING * (nonzeros + 1) + np.minimum(_ROUNDING * (width - nonzeros), _MOST_LOST)
    if (wrong := np.abs(sums - 1) > tolerance).any():
        row = first(wrong)
        raise InputError(f"{name(row)} sums to {sums[row]:.9g}. Make these probabilities sum to 1.")
    error = np.abs(sums - 1).max()
    note = f"Probabilities that missed a sum of 1 by up to {error:.1e}, as by rounding, are renormalised."
    return (note,) if error > 1e-12 else ()


def distributions(name: str, rows: Floats) -> tuple[Floats, tuple[str, ...]]:
    """`rows` with their rounding errors removed along the last axis, and a note if there were any."""
    sums, lowest = np.asarray(rows.sum(axis=-1)), np.asarray(rows.min(axis=-1))
    nonzeros = np.count_nonzero(rows, axis=-1)
    notes = totals(
        sums, lowest, nonzeros, rows.shape[-1], lambda row: place(name, [*row, ":"] if row else [])
    )
    rows = np.maximum(rows, 0)
    rows /= rows.sum(axis=-1, keepdims=True)
    return rows, notes


def start_distribution(start: Any, S: int) -> Floats:
    """From a state, or from the probability of each state."""
    array = numbers("start", start)
    if array.shape == (S,) and (S > 1 or array[0] != 0):
        return distributions("start", array)[0]
    if array.size != 1:
        raise InputError(f"start has shape {array.shape}. Give one state, or {S} probabilities.")
    return _marked("start", array.reshape(()), S).astype(np.float64)


def terminal_mask(terminal: Any, S: int) -> Bools:
    """From a list of states, or from a flag for each state."""
    if isinstance(terminal, set | frozenset):
        return _marked("terminal", numbers("terminal", list(terminal)), S)
    array, flags = numbers("terminal", terminal), np.asarray(terminal).dtype == bool
    if array.shape == (S,) and np.isin(array, (0, 1)).all():
        if not flags and S <= 2:
            raise InputError("terminal could list states or flag them. Give true or false for each state.")
        return array > 0
    if flags or array.ndim > 1:
        raise InputError(f"terminal has shape {array.shape}. Give a list of states, or {S} flags.")
    return _marked("terminal", array, S)


def _marked(name: str, states: Floats, S: int) -> Bools:
    if (bad := (states < 0) | (states >= S) | (states % 1 != 0)).any():
        raise InputError(
            f"{place(name, first(bad))} is {states[first(bad)]:g}. Give a state from 0 to {S - 1}."
        )
    return np.isin(np.arange(S), states)


def _is_list(value: Any) -> bool:
    return isinstance(value, list | tuple) or (
        isinstance(value, np.ndarray) and value.dtype == object and value.ndim > 0
    )


def _sparse_size(value: Any, depth: int = 2) -> int:
    """The entries of a sparse matrix, or of those in a list by action, or by stage and action."""
    if hasattr(value, "toarray"):
        return int(prod(value.shape))
    return sum(_sparse_size(part, depth - 1) for part in value) if depth and _is_list(value) else 0


def _dense(value: Any, depth: int = 2) -> Any:
    if hasattr(value, "toarray"):
        return value.toarray()
    return [_dense(part, depth - 1) for part in value] if depth and _is_list(value) else value


def _rectangular(name: str, value: Any) -> Array:
    if entries := _sparse_size(value):
        require_entries(entries, f"{name}, written out in full,")
        value = _dense(value)
    try:
        array = np.asarray(value)
        if array.dtype.kind in "biuf":
            return array
    except ValueError:
        pass
    if isinstance(value, np.ndarray) and value.dtype != object:
        raise InputError(f"{name} holds {value.dtype.name}. Store real numbers in it.")
    if fault := next(_faults(name, value, (), {}), None):
        raise InputError(fault)
    return np.array(np.asarray(value, dtype=object).tolist(), dtype=np.float64)


def _faults(
    name: str, value: Any, index: tuple[int, ...], expected: dict[int, tuple[str, str]]
) -> Iterator[str]:
    """Where nested lists are no array of numbers. `expected` keeps the first item met at each depth."""
    value = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
    here, nested = place(name, index), isinstance(value, list | tuple)
    if len(index) > _MOST_AXES:
        yield f"{here} is nested too deeply. Remove the extra brackets."
    elif not nested and not (isinstance(value, int | float) and abs(value) <= MAX_MAGNITUDE):
        yield f"{here} is {reprlib.repr(value)}. Give finite numbers, without quotes, in nested lists."
    found = f"a list of {len(value)}" if nested else "a number"
    model, wanted = expected.setdefault(len(index), (here, found))
    if found != wanted:
        yield f"{here} is {found}, but {model} is {wanted}. Give them the same length."
    for i, part in enumerate(value if nested else ()):
        yield from _faults(name, part, (*index, i), expected)
