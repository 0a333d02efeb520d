"""Planted bugs, which measure the power of the lemmas. Each module named after a family lists its `BUGS`."""

from importlib import import_module

from verify.agent import FAMILIES

PLANTED = tuple(family for family in FAMILIES if family != "optimistic")


def bugs(family: str) -> list[type]:
    found: list[type] = import_module(f"{__name__}.{family.replace('-', '_')}").BUGS
    return found
