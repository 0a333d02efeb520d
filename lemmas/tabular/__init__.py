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
# A baseline of format 1 counted these as live in checks that could not fail.
RECOUNTED = (
    "l1-concentration",
    "l1-concentration-sharp",
    "l1-holder",
    "value-concentration",
    "value-concentration-sharp",
    "value-range",
    "regret-decomposition",
    "model-error-bound",
    "episode-regret",
    "martingale-bound",
    "ucbvi-regret",
    "ucbvi-regret-sharp",
    "bernstein-concentration",
    "bernstein-concentration-sharp",
    "self-bounding-entry",
    "self-bounding-error",
    "refined-episode-regret",
    "ucbvi-refined-regret",
    "ucbvi-refined-regret-constant",
    "online-to-batch",
)
