"""Gymnasium's environments that have a table `P[s][a]` of (probability, next state, reward, terminated)."""

import inspect
from collections.abc import Iterator, Mapping
from dataclasses import replace
from operator import index
from typing import Any

import numpy as np

from verify.base.arrays import Bools, Floats
from verify.base.errors import InputError, nearest
from verify.episodic.mdp import Instance
from verify.instances.entries import Entries
from verify.instances.limits import MAX_MAGNITUDE, require_sizes
from verify.instances.reduction import RawModel, reduced
from verify.instances.spec import Spec, typed
from verify.instances.tables import MEAN_REWARDS
from verify.instances.validation import start_distribution, totals, whole_number

_OUTCOME = np.dtype(
    [("row", int), ("target", int), ("probability", float), ("reward", float), ("ends", bool)]
)
# These leave states, actions and rewards as the table gives them. The horizon replaces a time limit.
_NEUTRAL_WRAPPERS = {"TimeLimit", "OrderEnforcing", "PassiveEnvChecker", "RecordEpisodeStatistics"}


def from_gym(env: Any, H: int, *, start: Any = None, name: str | None = None) -> Instance:
    """The first H steps of `env`, reduced exactly. `start`, a state or a distribution, replaces its own."""
    env, H = _unwrapped(env), whole_number("H", H)
    S, A = _sizes(env)
    require_sizes(S, A, H)
    if start is None and (start := getattr(env, "initial_state_distrib", None)) is None:
        raise InputError("the environment has no `initial_state_distrib`. Give a start, as in start=0.")
    instance = reduced(
        _source(np.fromiter(_outcomes(env.P, S, A), _OUTCOME), start_distribution(start, S), A, H)
    )
    sizes = None if (instance.mdp.S, instance.mdp.H) == (S, H) else (S, A, H)
    return replace(instance, name=name or type(env).__name__, kind="gym", source_sizes=sizes)


def make_model(spec: Spec) -> Instance:
    """`H` and `start` are ours; every other setting goes to the environment."""
    create, defaults = _creator(spec.source)
    kinds = {
        name: type(value) if type(value) in (bool, int, float) else str for name, value in defaults.items()
    }
    options = typed(spec.settings, {"H": int, "start": int, **kinds})
    H, start = options.pop("H", None), options.pop("start", None)
    try:
        env = create(**{**defaults, **{name: _sequence(value) for name, value in options.items()}})
    except Exception as error:  # an environment may raise anything at an option that it cannot take
        raise InputError(
            f"Gymnasium could not make it ({type(error).__name__}: {error}). Check its options."
        ) from None
    if H is None:
        _sizes(env)  # a missing table matters more
        raise InputError("the horizon is not given. Add it, as in H=20.")
    return from_gym(env, H, start=start)


def _creator(name: str) -> tuple[Any, dict[str, Any]]:
    """What makes the registered environment `name`, and the defaults of its options."""
    try:
        from gymnasium.envs.registration import load_env_creator, registry
    except ImportError:
        raise InputError(
            'Gymnasium is not installed. In a clone of lemmacheck, run pip install ".[gym]"'
        ) from None
    if name not in registry:
        toys = [key for key, entry in registry.items() if "toy_text" in str(entry.entry_point)]
        hint = nearest(name, toys) or f" Choose from {', '.join(toys)}."
        raise InputError(f"Gymnasium has no environment {name!r}.{hint}")
    entry = registry[name]
    try:
        create = entry.entry_point if callable(entry.entry_point) else load_env_creator(entry.entry_point)
    except Exception as error:
        raise InputError(f"Gymnasium could not import it ({error}). Choose a toy-text environment.") from None
    parameters = inspect.signature(create).parameters.values()
    return create, {p.name: p.default for p in parameters if p.default is not p.empty} | entry.kwargs


def _sequence(value: Any) -> Any:
    """`[SF,FG]` or `(1,-1,0)` as a tuple, and anything else as it is."""
    if not (isinstance(value, str) and value[0] + value[-1] in ("[]", "()")):
        return value
    parts = [part.strip(" '\"") for part in value[1:-1].split(",") if part.strip()]
    try:
        return tuple(map(float, parts))
    except ValueError:
        return tuple(parts)


def _unwrapped(env: Any) -> Any:
    while env is not getattr(env, "unwrapped", env):
        if type(env).__name__ not in _NEUTRAL_WRAPPERS:
            raise InputError(
                f"the wrapper {type(env).__name__} may change what the transition table says. "
                "Pass env.unwrapped to check the environment without it."
            )
        env = env.env
    return env


def _sizes(env: Any) -> tuple[int, int]:
    """S and A, of an environment whose table tells the whole truth."""
    if getattr(env, "fickle_passenger", False) and getattr(env, "fickle_probability", 1):
        raise InputError(
            "a fickle passenger changes destination in steps that the transition table lacks. "
            "Leave fickle_passenger out."
        )
    try:
        return len(env.P), len(env.P[0])
    except (AttributeError, LookupError, TypeError):
        raise InputError(
            "the environment has no transition table `P[state][action]`. Choose one that has, such as "
            "FrozenLake, CliffWalking or Taxi, or write the model to an .npz file."
        ) from None


def _outcomes(P: Mapping[int, Any], S: int, A: int) -> Iterator[tuple[int, int, float, float, bool]]:
    for s, a in np.ndindex(S, A):
        try:
            outcomes = [(s * A + a, index(t), float(p), float(r), bool(end)) for p, t, r, end in P[s][a]]
        except (LookupError, TypeError, ValueError, OverflowError):
            outcomes = []
        if not outcomes or len(P[s]) != A:
            raise InputError(
                f"P[{s}][{a}] is missing or malformed. Give each state {A} actions, each with a list of "
                "(probability, next state, reward, terminated)."
            )
        for _, target, probability, reward, _ in outcomes:
            if not (0 <= target < S and abs(probability) + abs(reward) <= MAX_MAGNITUDE):
                raise InputError(
                    f"P[{s}][{a}] has probability {probability}, next state {target} and reward {reward}. "
                    f"Give finite numbers, and a state from 0 to {S - 1}."
                )
        yield from outcomes


def _source(outcomes: Any, start: Floats, A: int, H: int) -> RawModel:
    S, row, reward = len(start), outcomes["row"], outcomes["reward"]
    firsts = np.searchsorted(row, np.arange(S * A))
    probability, notes = _probabilities(outcomes, firsts, A)
    low, high = np.minimum.reduceat(reward, firsts), np.maximum.reduceat(reward, firsts)
    r = np.clip(np.add.reduceat(probability * reward, firsts), low, high).reshape(S, A)
    if (low < high).any():
        notes += (MEAN_REWARDS,)
    entries, ends = Entries(row, outcomes["target"], probability), outcomes["ends"] & (probability > 0)
    live = _live(entries, ends, start, A)
    terminal = np.isin(np.arange(S), entries.target[ends]) & ~live
    if (diverted := ends & live[entries.target]).any():
        if not terminal.any():
            entries = entries.joined(Entries.certain(S * A + np.arange(A), S))
            r, start, terminal = np.pad(r, ((0, 1), (0, 0))), np.append(start, 0.0), np.append(terminal, True)
        end = int(terminal.argmax())
        entries.target[np.flatnonzero(diverted)] = end
        where = f"{'an added' if end == S else 'the'} terminal state {end}"
        notes += (f"Steps that end an episode in a state where others go on lead instead to {where}.",)
    return RawModel(entries, np.broadcast_to(r, (H, *r.shape)), start, terminal, notes)


def _probabilities(outcomes: Any, firsts: Any, A: int) -> tuple[Floats, tuple[str, ...]]:
    given, counts = outcomes["probability"], np.bincount(outcomes["row"])
    sums, lowest = np.add.reduceat(given, firsts), np.minimum.reduceat(given, firsts)
    notes = totals(sums, lowest, counts, counts.max(), lambda row: f"P[{row[0] // A}][{row[0] % A}]")
    given = np.maximum(given, 0)
    return given / np.add.reduceat(given, firsts)[outcomes["row"]], notes


def _live(entries: Entries, ends: Bools, start: Floats, A: int) -> Bools:
    """The states in which an episode can be while it goes on. Any other state is free to absorb."""
    onward = ~ends & (entries.probability > 0)
    targets, live = entries.target[onward], start > 0
    bounds = np.searchsorted(entries.row[onward], np.arange(len(start) + 1) * A)
    pending = np.flatnonzero(live).tolist()
    while pending:
        state = pending.pop()
        found = {target for target in targets[bounds[state] : bounds[state + 1]].tolist() if not live[target]}
        live[list(found)] = True
        pending += found
    return live
