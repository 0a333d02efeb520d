"""The algorithm under test: what `--algorithm` names."""

import inspect
import math
import os
import re
import sys
from contextlib import chdir
from dataclasses import dataclass, field, replace
from importlib import import_module
from pathlib import Path
from typing import Any, Self

import cloudpickle

from verify.base.errors import InputError, nearest
from verify.episodic.agent import FAMILIES, Task
from verify.episodic.episodes import is_compiled
from verify.episodic.plain import call
from verify.loading import modules
from verify.loading.families import BUILT_INS, suite
from verify.loading.sources import Source, shortest

_ADAPTERS = {
    "rlberry:ucbvi": "verify.lemmas.tabular.family.rlberry:UCBVI",
    "rlberry:lsvi-ucb": "verify.lemmas.tabular.family.rlberry:LSVIUCB",
}
# A file's path may hold `,lr=1`, and a setting may hold a path.
_SPEC = re.compile(
    r"(?P<base>[^:]*(?::[/\\][^:]*)?\.py:[\w.]+(?=$|[:,])|.*?)(?:[:,]\s*(?P<settings>\w+\s*=.*))?", re.DOTALL
)


@dataclass(frozen=True)
class Subject:
    base: str  # its name, without settings
    home: "type | Source | _Pickled"
    settings: dict[str, Any] = field(default_factory=dict)
    blind: bool = False  # only its policy and V are looked at
    as_plain: bool = (
        False  # it gets the runs of a plain agent even if it is compiled, to be compared with one
    )

    @classmethod
    def of(cls, algorithm: "str | type | Subject") -> "Subject":
        if isinstance(algorithm, Subject):
            return algorithm
        if isinstance(algorithm, str):
            parts = _SPEC.fullmatch(algorithm.strip())
            assert parts is not None
            subject = cls(parts["base"], _find(parts["base"]), _settings(parts["settings"], algorithm))
        elif isinstance(algorithm, type):
            subject = cls(_name_of(algorithm), _Pickled(algorithm))
        else:
            raise InputError(
                f"`algorithm` takes a name or a class, not an object: pass {type(algorithm).__name__}."
            )
        return subject._validated()

    @property
    def name(self) -> str:
        """What `--algorithm` takes to run it again."""
        return self.base + ":" * bool(self.settings) + ",".join(f"{k}={v}" for k, v in self.settings.items())

    @property
    def agent(self) -> Any:
        if isinstance(self.home, Source):
            return _attribute(self.home.module(), self.base)
        return self.home.kind if isinstance(self.home, _Pickled) else self.home

    @property
    def family(self) -> str:
        return str(self.agent.family)

    @property
    def built_in(self) -> bool:
        return self.base in BUILT_INS

    @property
    def fast(self) -> bool:
        return not self.as_plain and (self.built_in or is_compiled(self.agent))

    def affordable(self, episodes: int) -> int:
        """A slow agent may cap the length of its default runs with `max_episodes`."""
        return min(episodes, int(getattr(self.agent, "max_episodes", episodes)))

    @property
    def stationary(self) -> bool:
        return bool(getattr(self.agent, "stationary", False))

    @property
    def learns_rewards(self) -> bool:
        return bool(getattr(self.agent, "learns_rewards", self.family == "ucb"))

    def with_settings(self, settings: dict[str, Any]) -> Self:
        return replace(self, settings=self.settings | settings)._validated()

    def create(self, task: Task) -> Any:
        own = {name: x for name, x in self.settings.items() if name not in suite(self.family).settings}
        if isinstance(self.home, Source) and (folder := self.home.working_folder()):
            os.chdir(folder)  # until the run ends
        return call(f"{self.agent.__name__}(task)", self.agent, task, **own)

    def _validated(self) -> Self:
        agent = self.agent
        family = getattr(agent, "family", None)
        if not isinstance(family, str) or family not in FAMILIES:
            raise InputError(
                f'{self.base}: the class must name its proof, as in `family = "ucbvi"`; it has '
                f"{family!r}.{nearest(str(family), FAMILIES)} The families are {', '.join(FAMILIES)}."
            )
        for method in ("plan", "observe"):
            if not callable(getattr(agent, method, None)):
                raise InputError(f"{self.base}: the class has no method `{method}`. An agent needs one.")
        if not (isinstance(most := getattr(agent, "max_episodes", 1), int | float) and 1 <= most < math.inf):
            raise InputError(f"{self.base}: `max_episodes` is {most!r}. Give a whole number from 1 up.")
        parameters = list(inspect.signature(agent).parameters.values())
        known = _defaults(agent) | dict(suite(family).settings)
        for name, value in self.settings.items():
            if name not in known and not any(p.kind is p.VAR_KEYWORD for p in parameters):
                raise InputError(
                    f"{self.base} has no setting '{name}'.{nearest(name, known)} "
                    f"It takes: {', '.join(known) or 'none'}."
                )
            _check_setting(self.base, name, value, known.get(name))
        return self


def _defaults(agent: type) -> dict[str, Any]:
    """The settings of a class, with those that its `**options` hand on to the classes that it extends."""
    found: dict[str, Any] = {}
    for kind in (x for x in agent.__mro__[:-1] if x is agent or "__init__" in vars(x)):
        parameters = list(inspect.signature(kind).parameters.values())
        named = [p for p in parameters[1:] if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)]
        found = {p.name: p.default for p in named} | found
        if not any(p.kind is p.VAR_KEYWORD for p in parameters):
            break
    return found


class _Pickled:
    """A class that was passed from Python. Unless it is installed, workers get its code and not its name."""

    def __init__(self, kind: type):
        self.kind = kind

    def __reduce__(self) -> tuple[Any, ...]:
        module = sys.modules.get(self.kind.__module__)
        local = module is not None and "site-packages" not in str(getattr(module, "__file__", ""))
        by_value = local and not self.kind.__module__.startswith("verify.")
        if by_value:
            cloudpickle.register_pickle_by_value(module)
        try:
            return _unpickled, (cloudpickle.dumps(self.kind),)
        finally:
            if by_value:
                cloudpickle.unregister_pickle_by_value(module)


def _unpickled(code: bytes) -> _Pickled:
    return _Pickled(cloudpickle.loads(code))


def _name_of(kind: type) -> str:
    """A class that is not installed goes by its file, which any shell can find."""
    file = getattr(sys.modules.get(kind.__module__), "__file__", None)
    if file is None or "site-packages" in file or kind.__module__.startswith("verify."):
        return f"{kind.__module__}:{kind.__qualname__}"
    return f"{shortest(Path(file).resolve())}:{kind.__qualname__}"


def _find(base: str) -> type | Source:
    spec = suite(base).agent if base in BUILT_INS else _ADAPTERS.get(base, base)
    home, _, name = spec.rpartition(":")
    if home in BUILT_INS:
        raise InputError(f"{base}: a setting needs a value, as in {home}:bonus_scale=0.5.")
    if not home or not name or home == "rlberry":
        raise InputError(
            f"unknown algorithm '{base}'.{nearest(base, [*BUILT_INS, *_ADAPTERS])} Give one of "
            f"{', '.join([*BUILT_INS, *_ADAPTERS])}, or your own as file.py:Class or package.module:Class."
        )
    if home.endswith(".py"):
        return Source.read(home)
    if file := _working_copy(home):
        return Source.read(shortest(file), root=Path.cwd())
    with chdir(Path.cwd()):
        return _attribute(call(f"importing {home}", import_module, home), spec)


def _working_copy(dotted: str) -> Path | None:
    """The file of a module in the current folder, which comes before an installed one as with `python -m`."""
    first, *rest = dotted.split(".")
    if not first or (place := modules.local(first, Path.cwd() / "__main__.py")) is None:
        return None
    for part in rest:
        if (inner := modules.member(place, part)) is None:
            raise InputError(f"{dotted}: {shortest(place)} has no module '{part}'. Check the name.")
        place = inner
    return modules.file_of(place)


def _attribute(module: Any, spec: str) -> type:
    home, _, name = spec.rpartition(":")
    found = module
    for part in name.split("."):
        found = getattr(found, part, None)
    if not isinstance(found, type):
        classes = [key for key, value in vars(module).items() if hasattr(value, "plan")]
        raise InputError(f"{home} has no class '{name}'.{nearest(name, classes)} Name the agent's class.")
    return found


def _settings(text: str | None, spec: str) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    for item in text.split(",") if text else ():
        name, equals, value = (part.strip() for part in item.partition("="))
        if not equals or not value or name in settings:
            raise InputError(f"{spec}: write each setting once, as name=value, with commas between them.")
        settings[name] = parse_value(value)
    return settings


def parse_value(text: str) -> Any:
    for kind in (int, float):
        try:
            return kind(text)
        except ValueError:
            continue
    if text == "None":  # `bonus=none` is a word, as `bonus=hoeffding` is
        return None
    return {"true": True, "false": False}.get(text.lower(), text)


def _check_setting(base: str, name: str, value: Any, default: Any) -> None:
    """`default` is the constructor's, or for a setting of the task the words that may stand for a number."""
    if isinstance(default, tuple):
        if value not in default and not (type(value) in (int, float) and 0 < value < math.inf):
            choices = "".join(f" or '{word}'" for word in default)
            raise InputError(f"{base}: {name}={value} is not allowed. Give a positive number{choices}.")
    elif type(default) is float and not (type(value) in (int, float) and math.isfinite(value)):
        raise InputError(f"{base}: {name}={value} is not allowed. Give a finite number.")
    elif name == "bonus_scale" and type(value) in (int, float) and value < 0:
        raise InputError(f"{base}: bonus_scale={value} is not allowed. Give 0 or a positive number.")
