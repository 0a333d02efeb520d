"""The family of the optimistic algorithm of Chapter 3."""

from verify import Family
from verify.instances.linear_values import specs

from . import runs
from .agent import OptimisticLinear
from .bugs import BUGS
from .variants import VARIANTS

optimistic_linear = Family(
    "optimistic-linear",
    agent=OptimisticLinear,
    bugs=BUGS,
    variants=VARIANTS,
    settings={"epsilon": ()},
    side_information=runs.side_information,
    runs=runs.RUNS,
    compiled_runs=runs.COMPILED_RUNS,
    as_compiled=[OptimisticLinear],
    specs=specs,
    hunt_episodes=4,
    most_by_default=50,
    prepare=runs.with_features,
    normalised=True,
    rollout=runs.ScheduledRounds,
)
