"""The sizes and the rewards that an agent accepts, as in `supports = {"A": (2, None), "H": 1}`."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Self

from verify.base.errors import InputError
from verify.episodic.mdp import REWARD_NOISES, Instance
from verify.instances.spec import parse

_SIZES = ("S", "A", "H", "d")
_KEYS = (*_SIZES, "reward_noise")
_EXAMPLE = 'Write it as in `supports = {"A": (2, None), "H": 1}`.'


@dataclass(frozen=True)
class Supports:
    ranges: Mapping[str, tuple[int, float]]  # both ends included
    noises: tuple[str, ...] = ()  # where it lists none, it takes any, and its default runs are Bernoulli

    @classmethod
    def of(cls, agent: type, who: str) -> Self:
        given = getattr(agent, "supports", {})
        if not isinstance(given, Mapping):
            raise InputError(f"{who}: `supports` is {given!r:.60}. {_EXAMPLE}")
        if others := [name for name in given if name not in _KEYS]:
            raise InputError(f"{who}: `supports` takes {', '.join(_KEYS)}, not {others[0]!r}. {_EXAMPLE}")
        ranges = {name: _range(who, name, value) for name, value in given.items() if name in _SIZES}
        return cls(ranges, _noises(who, given["reward_noise"]) if "reward_noise" in given else ())

    def __bool__(self) -> bool:
        return bool(self.ranges or self.noises)

    def refusal(self, instance: Instance) -> str:
        """Why the agent does not take this instance, or nothing."""
        sizes, noise = _sizes(instance), instance.mdp.reward_noise
        if self.noises and noise not in self.noises:
            return f"it has reward_noise={noise}, and the agent supports {' or '.join(self.noises)}"
        for name, (low, high) in self.ranges.items():
            if not low <= sizes.get(name, low) <= high:
                taken = (
                    f"= {low}" if low == high else f"from {low} {'up' if high == math.inf else f'to {high}'}"
                )
                return f"it has {name} = {sizes[name]}, and the agent supports {name} {taken}"
        return ""

    def nearest(self, spec: str, instance: Instance, turn: int) -> str:
        """`spec`, which names `instance`, with the closest sizes in those settings that its generator has.

        Where it names no noise, the agent's take their `turn`.
        """
        sizes, settings = _sizes(instance), parse(instance.name).settings
        changed: dict[str, object] = {}
        if self.noises and settings.get("reward_noise") not in self.noises:
            changed["reward_noise"] = self.noises[turn % len(self.noises)]
        for name, (low, high) in self.ranges.items():
            if name in settings and not low <= sizes.get(name, low) <= high:
                changed[name] = min(max(sizes[name], low), high)
        return str(parse(spec).with_settings(changed))


def _sizes(instance: Instance) -> dict[str, int]:
    sizes = {"S": instance.mdp.S, "A": instance.mdp.A, "H": instance.mdp.H}
    return sizes if instance.features is None else sizes | {"d": instance.features.shape[-1]}


def _noises(who: str, value: Any) -> tuple[str, ...]:
    noises = tuple(value) if isinstance(value, tuple | list) else (value,)
    if not noises or not all(noise in REWARD_NOISES for noise in noises):
        raise InputError(
            f"{who}: `supports` gives reward_noise as {value!r:.60}. List some of {', '.join(REWARD_NOISES)}."
        )
    return noises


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
