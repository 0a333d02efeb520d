"""For each family of algorithms: its built-in, what its agents are told, and its instances."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from verify.episodic.agent import Task
from verify.episodic.episodes import Episodes
from verify.episodic.mdp import Instance


@dataclass(frozen=True)
class Batch:
    """Runs on one family and size of instance. Unless `mdp` has a seed, each run draws its own instance."""

    mdp: str
    episodes: int
    runs: int = 1
    settings: Mapping[str, Any] = field(default_factory=dict)  # of the task; the user's own take precedence


@dataclass(frozen=True)
class Suite:
    agent: str  # the built-in, as module:Class
    fast: Mapping[str, Sequence[Batch]]  # by profile, for the built-in
    plain: Mapping[str, Sequence[Batch]]  # for an agent that plays about 10,000 episodes a second
    specs: Callable[[], Any]  # a Hypothesis strategy for the names of small instances
    hunt_episodes: int = 200  # for each instance that Hypothesis tries
    most_by_default: int = 10**9  # episodes on a user's MDP, unless more are asked for
    # The instance as this family runs on it, or why it cannot, as in "it has no features".
    prepare: Callable[[Instance], Instance | str] = lambda instance: instance
    # Whether it runs on a user's MDP even though neither its algorithm nor one of its lemmas was named.
    unasked: Callable[[Instance], bool] = lambda instance: True
    # The task with this family's fields filled in, given the settings.
    brief: Callable[[Task, Instance, Mapping[str, Any]], Task] = lambda task, instance, settings: task
    # The settings that go into the task. Each is a positive number, or one of the words listed.
    settings: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    degenerate: Callable[[Instance], bool] = lambda instance: instance.degenerate
    normalised: bool = False  # whether returns lie in [0, 1] and not in [0, H]
    rollout: Any = Episodes  # or a class with the same interface
