"""The algorithms that this paper's proof covers, and the runs that they are checked on."""

from verify import Batch, Family

from .agent import Agent, NoSquareRoot

family = Family(
    "my-paper",
    parent="optimistic",  # so it also owes optimism, and the bound on regret that follows from it
    agent=Agent,
    bugs=[NoSquareRoot],
    runs=[
        Batch("random:S=2,A=2,H=2", episodes=2000, runs=4),
        Batch("random:S=3,A=2,H=3", episodes=2000, runs=2),
        Batch("gamble:H=2", episodes=500, runs=8),
        Batch("chain:H=4,A=3", episodes=300),
    ],
)
