"""Calls an agent that is a plain Python class, and turns its faults into clear messages."""

import traceback
from collections.abc import Callable
from dataclasses import FrozenInstanceError
from pathlib import Path
from typing import Any

import numpy as np

from verify.agent import Plan, Task
from verify.arrays import Array
from verify.errors import AgentError, InputError

PLAN_AXES = {"policy": "HS", "V": "HS", "Q": "HSA", "bonus": "HSA", "P_hat": "HSAS"}


def call(who: str, method: Callable[..., Any], *args: Any, **options: Any) -> Any:
    """`method(*args)`, where `who` names the agent and what it is doing."""
    try:
        return method(*args, **options)
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)[1:]
        own = [frame for frame in frames if "site-packages" not in frame.filename and frame.line] or frames
        place = f" at {Path(own[-1].filename).name}, line {own[-1].lineno} (`{own[-1].line}`)" if own else ""
        if isinstance(error, FrozenInstanceError) or "read-only" in str(error):
            raise AgentError(
                f"{who} wrote into the task{place}. The task is read-only: change a copy, "
                "such as task.rewards.copy()."
            ) from error
        raise AgentError(f"{who} raised {type(error).__name__}{place}: {error}") from error


def arrays_of(plan: object, who: str) -> dict[str, Any]:
    """The fields that a plan exposes, extras included, by name."""
    if not isinstance(plan, Plan):
        raise AgentError(f"{who} returned {type(plan).__name__}. Return verify.Plan(policy=..., V=...).")
    if plan.policy is None or plan.V is None:
        raise AgentError(f"{who} left `policy` or `V` empty. Both are required.")
    fields = {name: value for name in PLAN_AXES if (value := getattr(plan, name)) is not None}
    return {**plan.extras, **fields} if plan.extras else fields


def checked(name: str, value: Any, shape: tuple[int, ...] | None, who: str) -> Array:
    """One field of a plan, as an array of real numbers with the right shape."""
    array: Array = value if type(value) is np.ndarray else call(who, np.asarray, value)
    if array.dtype.kind not in "fiub":
        raise AgentError(f"{who} returned `{name}` with entries of type {array.dtype}. Use real numbers.")
    if shape is not None and array.shape != shape:
        axes = f"[{', '.join(PLAN_AXES[name])}] = " if name in PLAN_AXES else "its first shape, "
        raise AgentError(f"{who} returned `{name}` with shape {array.shape}. It must have {axes}{shape}.")
    return array


def first_plan(plan: object, task: Task, who: str) -> dict[str, Array]:
    """The fields of an agent's first plan, which all its later ones must repeat."""
    shapes = {name: tuple(getattr(task, size) for size in axes) for name, axes in PLAN_AXES.items()}
    return {name: checked(name, value, shapes.get(name), who) for name, value in arrays_of(plan, who).items()}


def check_policy(policy: Array, A: int, who: str) -> None:
    if policy.min() >= 0 and policy.max() < A and (policy.dtype.kind != "f" or not (policy % 1).any()):
        return
    h, s = np.argwhere(~np.isin(policy, np.arange(A)))[0]
    raise AgentError(
        f"{who} returned the action {policy[h, s]} at stage {h}, state {s}. "
        f"`policy` holds whole numbers from 0 to {A - 1}."
    )
