"""Sends workers what was passed from Python, and so has no file to be read from."""

import sys
from typing import Any

import cloudpickle


class Pickled:
    """A class or a family. Unless it is installed, workers get its code and not its name."""

    def __init__(self, value: Any):
        self.value = value

    def __reduce__(self) -> tuple[Any, ...]:
        parts = [self.value] if isinstance(self.value, type) else _members(self.value)
        modules = {sys.modules[name] for x in parts if _is_local(name := getattr(x, "__module__", ""))}
        for module in modules:
            cloudpickle.register_pickle_by_value(module)
        try:
            return _unpickled, (cloudpickle.dumps(self.value),)
        finally:
            for module in modules:
                cloudpickle.unregister_pickle_by_value(module)


def _members(family: Any) -> list[Any]:
    """The classes and functions that a family and its ancestors hold."""
    found: list[Any] = []
    for value in (value for member in family.lineage for value in vars(member).values()):
        if isinstance(value, dict):
            found += value.values()
        else:
            found += value if isinstance(value, list | tuple) else [value]
    return [x for x in found if callable(x)]


def _is_local(name: str) -> bool:
    if name not in sys.modules or name.partition(".")[0] in ("verify", *sys.stdlib_module_names):
        return False
    return "site-packages" not in str(getattr(sys.modules[name], "__file__", ""))


def _unpickled(code: bytes) -> Pickled:
    return Pickled(cloudpickle.loads(code))
