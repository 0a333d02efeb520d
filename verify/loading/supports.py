"""The sizes that an agent accepts, as in `supports = {"A": (2, None), "H": 1}`."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Self

from verify.base.errors import InputError
from verify.episodic.mdp import Instance
from verify.instances.spec import parse

_SIZES = ("S", "A", "H", "d")
_EXAMPLE = 'Write it as in `supports = {"A": (2, None), "H": 1}`.'


@dataclass(frozen=True)
class Supports:
    ranges: Mapping[str, tuple[int, float]]  # both ends included

    @classmethod
    def of(cls, agent: type, who: str) -> Self:
        given = getattr(agent, "supports", {})
        if not isinstance(given, Mapping):
            raise InputError(f"{who}: `supports` is {given!r:.60}. {_EXAMPLE}")
        if others := [name for name in given if name not in _SIZES]:
            raise InputError(f"{who}: `supports` takes {', '.join(_SIZES)}, not {others[0]!r}. {_EXAMPLE}")
        return cls({name: _range(who, name, value) for name, value in given.items()})

    def refusal(self, instance: Instance) -> str:
        """Why the agent does not take this instance, or nothing."""
        sizes = _sizes(instance)
        for name, (low, high) in self.ranges.items():
            if not low <= sizes.get(name, low) <= high:
                taken = (
                    f"= {low}" if low == high else f"from {low} {'up' if high == math.inf else f'to {high}'}"
                )
                return f"it has {name} = {sizes[name]}, and the agent supports {name} {taken}"
        return ""

    def nearest(self, spec: str, instance: Instance) -> str:
        """`spec`, which names `instance`, with the closest sizes in those settings that its generator has."""
        sizes, settings = _sizes(instance), parse(instance.name).settings
        changed = {}
        for name, (low, high) in self.ranges.items():
            if name in settings and not low <= sizes.get(name, low) <= high:
                changed[name] = min(max(sizes[name], low), high)
        return str(parse(spec).with_settings(changed))


def _sizes(instance: Instance) -> dict[str, int]:
    sizes = {"S": instance.mdp.S, "A": instance.mdp.A, "H": instance.mdp.H}
    return sizes if instance.features is None else sizes | {"d": instance.features.shape[-1]}


def _range(who: str, name: str, value: Any) -> tuple[int, float]:
    ends = tuple(value) if isinstance(value, tuple | list) else (value, value)
    if len(ends) == 2 and all(x is None or isinstance(x, Integral) for x in ends):
        low, high = 1 if ends[0] is None else max(1, int(ends[0])), math.inf if ends[1] is None else ends[1]
        if low <= high:
            return low, high
    raise InputError(
        f"{who}: `supports` gives {name} as {value!r:.60}. Give one whole number, or the least and the "
        "largest, with None for an open end."
    )
