"""The text that names an MDP: `generator:key=value,...`, `gym:Id,key=value,...` or `path,key=value,...`."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from verify.base.errors import InputError, nearest

_FILE = re.compile(r"(.*\.(?:npz|json))\s*((?:,.*)?)", re.IGNORECASE | re.DOTALL)
_COMMA = re.compile(r",(?![^(\[]*[)\]])")  # outside brackets
_KINDS = {int: "a whole number", float: "a finite number", bool: "true or false"}
_LONGEST_NUMBER = 100


@dataclass(frozen=True)
class Spec:
    kind: str  # "file", "gym" or the name of a generator
    source: str  # the path, or the id of the environment
    settings: Mapping[str, str]

    def __str__(self) -> str:
        pairs = [f"{name}={value}" for name, value in self.settings.items()]
        text = ",".join([self.source, *pairs] if self.source else pairs)
        return text if self.kind == "file" else f"{self.kind}:{text}".removesuffix(":")

    def with_settings(self, settings: Mapping[str, object]) -> "Spec":
        texts = {name: _text(value) for name, value in settings.items()}
        return Spec(self.kind, self.source, {**self.settings, **texts})


def parse(text: str) -> Spec:
    """A path ends at .npz or .json, so it may hold commas, colons and spaces."""
    if file := _FILE.fullmatch(text):
        return Spec("file", file[1], _pairs(file[2].split(",")))
    kind, _, rest = (part.strip() for part in text.partition(":"))
    if kind == "gym":
        source, *pairs = _COMMA.split(rest)
        if not source or "=" in source:
            raise InputError("the environment is not named. Write it as in gym:FrozenLake-v1,H=20.")
        return Spec(kind, source.strip(), _pairs(pairs))
    if not re.fullmatch(r"[\w-]+", kind) or kind == "file":
        raise InputError(
            "this names no MDP. Write it as in random:S=5,A=2,H=5, gym:FrozenLake-v1,H=20 or "
            "model.npz,H=20; the name of a file must end in .npz or .json."
        )
    return Spec(kind, "", _pairs(rest.split(",")))


def typed(settings: Mapping[str, str], kinds: Mapping[str, type]) -> dict[str, Any]:
    """`settings` as values of their `kinds`: int, float, bool or str."""
    for name in settings:
        if name not in kinds:
            hint = nearest(name.swapcase() if name.swapcase() in kinds else name, kinds)
            raise InputError(f"there is no setting {name!r}.{hint} The settings are {', '.join(kinds)}.")
    return {name: _value(name, text, kinds[name]) for name, text in settings.items()}


def _pairs(parts: Iterable[str]) -> dict[str, str]:
    settings: dict[str, str] = {}
    for part in filter(str.strip, parts):
        name, _, value = (piece.strip() for piece in part.partition("="))
        if not name or not value:
            raise InputError(f"{part.strip()!r} is not a setting. Write name=value, as in H=20.")
        if name in settings:
            raise InputError(f"{name} is set twice. Keep one.")
        settings[name] = value
    return settings


def _value(name: str, text: str, kind: type) -> object:
    if kind is str:
        return text
    try:
        return {"true": True, "false": False}[text.lower()] if kind is bool else _number(text, kind)
    except (KeyError, ValueError):
        raise InputError(f"{name} is {text!r}. Make it {_KINDS[kind]}.") from None


def _number(text: str, kind: type) -> float:
    """A whole number may be written as 1e3 or 20.0."""
    value = float(text)
    if len(text) > _LONGEST_NUMBER or not math.isfinite(value) or (kind is int and not value.is_integer()):
        raise ValueError(text)
    return value if kind is float else int(text) if text.isdecimal() else int(value)


def _text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)
