"""Turns the text that `--mdp` takes into an instance."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from verify.errors import InputError
from verify.instances import generated
from verify.instances.spec import parse
from verify.mdp import Instance

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy


def load(spec: str, *, seed: int = 0, stationary: bool = False) -> Instance:
    """The instance that `spec` names. A `seed=` in it wins; `stationary` demands that all stages be alike."""
    with _blaming(spec):
        instance = generated.build(parse(spec), seed, stationary)
        if stationary and not instance.mdp.stationary:
            raise InputError(
                "its stages differ, and a stationary model is needed. Choose a model whose transitions and "
                "rewards are the same at every stage, or an agent that is not stationary."
            )
    return instance


def family_of(spec: str) -> str:
    """The `Instance.family` of what `spec` names, without building it."""
    with _blaming(spec):
        return parse(spec).family


def with_setting(spec: str, name: str, value: object) -> str:
    """`spec` with one setting added or replaced. `load` judges whether its family has that setting."""
    with _blaming(spec):
        return str(parse(spec).with_settings({name: value}))


def specs() -> "SearchStrategy[str]":
    """Small members of every generated family, each with its seed."""
    from hypothesis import strategies as st

    return st.one_of([module.specs() for module in generated.modules()])


@contextmanager
def _blaming(spec: str) -> Iterator[None]:
    """Start every message with the text that the user gave."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{spec or repr(spec)}: {error}") from None
    except MemoryError:
        raise InputError(f"{spec}: the model does not fit in memory. Choose smaller sizes.") from None
