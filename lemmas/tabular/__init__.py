"""Lecture 11, from the chain MDP to Theorem 13: UCBVI and its two analyses."""

from verify import Runs

ucbvi_runs = Runs("ucbvi")
optimistic_runs = [ucbvi_runs, Runs("optimistic")]

TITLE = "Tabular MDPs and UCBVI"
CONTENTS = (
    "algorithm",
    "greedy",
    "chain",
    "l1_concentration",
    "value_concentration",
    "setup",
    "optimism",
    "decomposition",
    "counting",
    "regret",
    "bernstein",
    "gap_recursion",
    "refined_regret",
    "lower_bound",
    "online_to_batch",
)
