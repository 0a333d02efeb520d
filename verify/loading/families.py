"""Finds the runs and the planted bugs of each family."""

from importlib import import_module

from verify.base.errors import InputError, nearest
from verify.episodic.agent import FAMILIES
from verify.episodic.family import Suite

BUILT_INS = tuple(family for family in FAMILIES if family != "optimistic")
_FOLDERS = dict(
    zip(FAMILIES, ("bandit", "tabular", "linear", "golf", "linear_values", "tabular"), strict=True)
)


def suite(family: str) -> Suite:
    if family not in FAMILIES:
        raise InputError(f"unknown family '{family}'.{nearest(family, FAMILIES)} Use {', '.join(FAMILIES)}.")
    found: Suite = import_module(f"verify.lemmas.{_FOLDERS[family]}.family.runs").SUITE
    return found


def bugs(family: str) -> list[type]:
    found: list[type] = import_module(f"verify.lemmas.{_FOLDERS[family]}.family.bugs").BUGS
    return found
