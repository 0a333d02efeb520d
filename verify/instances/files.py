"""Reads a model from an .npz or a .json file. Nothing is unpickled, and sizes are checked before data."""

import re
import reprlib
import zipfile
from collections.abc import Callable, Collection
from dataclasses import replace
from difflib import get_close_matches
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from verify.base.arrays import Array
from verify.base.errors import InputError
from verify.base.storage import read_json
from verify.episodic.mdp import Instance
from verify.instances.limits import MAX_JSON_BYTES, require_entries
from verify.instances.spec import Spec, typed
from verify.instances.tables import from_arrays

# Each argument of `from_arrays`, with the other names that it has in files.
_NAMES = {
    "P": ("transitions",),
    "r": ("R", "rewards"),
    "H": ("horizon",),
    "layout": (),
    "start": ("start_state", "start_distribution", "initial_state_distribution", "initial_state_distrib"),
    "terminal": ("terminal_states",),
    "terminal_pays": (),
    "features": ("phi",),
    "state_features": (),
    "function_class": (),
}
_ARGUMENTS = {name: argument for argument, others in _NAMES.items() for name in (argument, *others)}
_STAGE = re.compile(r"function_class_(0|[1-9][0-9]{0,5})")
_HEADERS = {(1, 0): np.lib.format.read_array_header_1_0, (2, 0): np.lib.format.read_array_header_2_0}


def read_model(spec: Spec) -> Instance:
    """Settings in `spec` win over those in the file."""
    settings = typed(spec.settings, {"H": int, "layout": str, "start": int, "terminal_pays": bool})
    path = _regular_file(spec.source)
    content, ignored = (_read_json if path.suffix.lower() == ".json" else _read_npz)(path)
    instance = from_arrays(**{**_arguments(content), **settings})
    if not ignored:
        return instance
    note = f"These entries are not used: {_listed(ignored)}. Values are undiscounted."
    return replace(instance, notes=(*instance.notes, note))


def _regular_file(source: str) -> Path:
    try:
        if (path := Path(source).expanduser()).is_file():
            return path
    except (OSError, ValueError, RuntimeError):
        pass
    raise InputError("there is no such file. Check the path.")


def _read_json(path: Path) -> tuple[dict[str, Any], list[str]]:
    if (size := path.stat().st_size) > MAX_JSON_BYTES:
        raise InputError(
            f"the file has {size:,} bytes, and the limit is {MAX_JSON_BYTES:,}. Save it as .npz."
        )
    try:
        data = read_json(path, "model")
    except InputError as error:  # the loader names the file
        raise InputError(str(error).removeprefix(str(path)).lstrip(":, ")) from None
    if not isinstance(data, dict):
        raise InputError('the file holds no JSON object. Write it as {"P": [...], "r": [...]}.')
    return _split(data, data.get)


def _read_npz(path: Path) -> tuple[dict[str, Any], list[str]]:
    try:
        with zipfile.ZipFile(path) as archive:
            members = {member.removesuffix(".npy"): member for member in archive.namelist()}
            counts, _ = _split(members, lambda name: _count(archive, members[name], name))
            require_entries(
                sum(n for name, n in counts.items() if _STAGE.fullmatch(name)), "the function class"
            )
            return _split(members, lambda name: _array(archive, members[name]))
    except (InputError, MemoryError):
        raise
    except PermissionError:
        raise InputError("the file cannot be read. Check its permissions.") from None
    except Exception as error:  # zipfile, its decompressors and NumPy each have their own kinds
        raise InputError(
            f"the file is cut short, damaged or no .npz archive ({error}). Write it again with "
            "numpy.savez(path, P=P, r=r); pickles are never read."
        ) from None


def _count(archive: zipfile.ZipFile, member: str, name: str) -> int:
    """The size of an array in 8-byte numbers, from its header alone."""
    with archive.open(member) as file:
        shape, _, dtype = _HEADERS[np.lib.format.read_magic(file)](file)
    if dtype.hasobject:
        raise InputError(
            f"{name} holds pickled objects, which are never read. Save it as a plain array of numbers; "
            "for a function class whose stages differ in size, use function_class_0, function_class_1, ..."
        )
    require_entries(count := prod(shape) * max(1, dtype.itemsize // 8), f"{name}, of shape {shape},")
    return count


def _array(archive: zipfile.ZipFile, member: str) -> Array:
    with archive.open(member) as file:
        array: Array = np.lib.format.read_array(file, allow_pickle=False)
    return array


def _split(names: Collection[str], read: Callable[[str], Any]) -> tuple[dict[str, Any], list[str]]:
    """The entries that describe the model, and the names of the others."""
    known = dict(_ARGUMENTS)
    if all(known.get(name) != "P" for name in names):
        known["Q"] = "P"  # as QuantEcon calls the transitions
    used = {name: known.get(name, name) for name in names if name in known or _STAGE.fullmatch(name)}
    for argument in _NAMES:
        if len(twins := [name for name in used if used[name] == argument]) > 1:
            raise InputError(f"{_listed(twins)} name the same thing. Keep one.")
    for argument, what in {"P": "transitions", "r": "rewards"}.items():
        if argument not in used.values():
            raise InputError(
                f"the file holds {_listed(names)}, but no {argument}. Name the {what} {argument}."
            )
    ignored = [name for name in names if name not in used]
    _refuse_typos(ignored, [name for name in known if known[name] not in used.values()])
    return {argument: read(name) for name, argument in used.items()}, ignored


def _refuse_typos(ignored: list[str], missing: list[str]) -> None:
    """To ignore a misspelt `terminal` would be to check another model."""
    for name in ignored:
        if close := get_close_matches(name.strip().lower(), missing, n=1, cutoff=0.8):
            raise InputError(f"the entry {name!r} is unknown. Rename it {close[0]!r}, or remove it.")


def _arguments(content: dict[str, Any]) -> dict[str, Any]:
    """`content`, with function_class_0, function_class_1, ... gathered into one list."""
    arguments = {name: value for name, value in content.items() if name in _NAMES}
    stages = [f"function_class_{h}" for h in range(len(content) - len(arguments))]
    if missing := [name for name in stages if name not in content]:
        raise InputError(f"{missing[0]} is missing. Number the stages of the class from 0, without a gap.")
    if stages and "function_class" in arguments:
        raise InputError("'function_class' and 'function_class_0' name the same thing. Keep one.")
    return {**arguments, "function_class": [content[name] for name in stages]} if stages else arguments


def _listed(names: Collection[str]) -> str:
    return reprlib.repr(list(names))[1:-1] or "nothing"
