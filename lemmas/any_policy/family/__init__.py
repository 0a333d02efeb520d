"""The family of all agents. Only their regret is judged, by the gate."""

from verify import AnyPolicy, Family
from verify.instances.tabular import specs

from . import runs
from .agent import PSRL
from .bugs import BUGS
from .variants import VARIANTS

any_agent = Family(
    "any",
    agent=PSRL,
    bugs=BUGS,
    variants=VARIANTS,
    runs=runs.RUNS,
    compiled_runs=runs.COMPILED_RUNS,
    specs=specs,
    hunt_episodes=20,
    most_by_default=20_000,
    unasked=lambda instance: False,
    degenerate=lambda instance: instance.mdp.A == 1,
    drawn_start=True,
    rollout=AnyPolicy,
    gate_only=True,
    unchecked="how an agent estimates or explores, or any bound on its regret, so even an "
    "agent that never learns passes. `verify gate` compares the regret with a baseline.",
)
