"""The instances of Chapter 3's algorithm. Here an episode of a batch is a whole round."""

from collections.abc import Mapping
from typing import Any

from verify import Batch, InputError, Instance, Rounds, Task
from verify.quantities.linear_values import Schedule

_EPSILON = 0.05
_ALL = 10**6  # rounds: a run ends after the T of the analysis
_MOST_COUNTS = 10**8  # in one round


def with_features(instance: Instance) -> Instance | str:
    if instance.features is None or instance.state_features is None:
        return "it lacks the features phi(s, a) and phi(s), which the generator `typed` has"
    if (size := instance.mdp.r.size * instance.mdp.S) > _MOST_COUNTS:
        return f"a round would have {size:,} transition counts, above {_MOST_COUNTS:,}"
    return instance


def side_information(task: Task, instance: Instance, settings: Mapping[str, Any]) -> dict[str, Any]:
    epsilon = float(settings.get("epsilon", _EPSILON))
    told = {"features": instance.features, "state_features": instance.state_features, "epsilon": epsilon}
    if not 1e-3 <= epsilon < 1:
        raise InputError(f"epsilon={epsilon:g} is not allowed. Give an accuracy from 0.001 to below 1.")
    if (schedule := Schedule.of(task.told(told))).episodes > 2**53:
        raise InputError(f"a round would have {schedule.episodes:.1e} episodes. Raise epsilon, or lower H.")
    return told | {"K": min(task.K, schedule.rounds)}


class ScheduledRounds(Rounds):
    def episodes_per_round(self, task: Task) -> int:
        return Schedule.of(task).episodes

    def shapes(self, task: Task) -> dict[str, tuple[int, ...]]:
        assert task.features is not None
        return dict.fromkeys(("w", "theta"), task.features.shape[2:])


# A plain agent may enumerate greedy patterns or use a general solver, so these have few states and actions.
_SMALL = [
    Batch("typed:d=1,A=2,H=2,width=2", 4),
    Batch("typed:d=2,A=1,H=3,width=2", 4),
    Batch("typed:d=2,A=3,H=1,width=1", 4),
    Batch("typed:d=2,A=2,H=3,width=3", 5, 3),
    Batch("near-miss", 3),  # on the others the policy that is returned is optimal, so any epsilon would do
]
_PAIRED = "typed:d=3,A=2,H=2,width=4"
_WHOLE = Batch("typed:d=2,A=2,H=2,width=3", _ALL, settings={"epsilon": 0.3})
_SHORT = [*_SMALL, Batch("line:H=4,loss=0.1", 5), Batch("toss", 4), Batch("typed:d=4,A=3,H=5,width=6", 6)]

RUNS = {
    "quick": [*_SMALL, Batch(_PAIRED, 5, 12)],
    "standard": [*_SMALL, Batch(_PAIRED, 6, 12), _WHOLE],
    "deep": [
        *_SMALL,
        Batch(_PAIRED, 10, 48),
        Batch("typed:d=4,A=3,H=4,width=6", 10, 4),
        Batch("typed:d=2,A=2,H=3,width=3", _ALL, 2),
    ],
}

COMPILED_RUNS = {
    "quick": [*_SHORT, Batch(_PAIRED, 5, 4), _WHOLE],
    "standard": [
        *_SHORT,
        Batch(_PAIRED, 8, 12),
        Batch("typed:d=4,A=2,H=3,width=6", 10, 4, {"epsilon": 0.02}),
        Batch("typed:d=6,A=3,H=4,width=8", 10),
        Batch("typed:d=2,A=3,H=3,width=4", _ALL, settings={"epsilon": 0.2}),
        Batch("toss:prize=1", _ALL, settings={"epsilon": 0.5}),
    ],
    "deep": [
        *_SHORT,
        Batch(_PAIRED, 20, 100),
        Batch("typed:d=4,A=2,H=3,width=6", 30, 40, {"epsilon": 0.005}),
        Batch("typed:d=8,A=3,H=4,width=50", 15, 6),
        Batch("typed:d=13,A=4,H=5,width=15", 10),
        Batch("typed:d=3,A=3,H=3,width=4", _ALL, 4),
        Batch("toss:prize=1", _ALL, 20, {"epsilon": 0.5}),
    ],
}
