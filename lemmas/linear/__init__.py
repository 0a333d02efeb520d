"""Lecture 11: linear MDPs and Lin-UCBVI."""

from verify import Runs

lin_runs = Runs("lin-ucbvi")

TITLE = "Linear MDPs and Lin-UCBVI"
CONTENTS = ("algorithm", "model", "confidence", "tails", "optimism", "episode", "potential", "regret")
# A baseline of format 1 counted these as live in checks that could not fail.
RECOUNTED = (
    "lin-vertex-noise",
    "lin-all-vertices",
    "lin-episode-bound",
    "lin-regret-bonuses",
    "lin-regret-martingale",
    "lin-regret",
    "lin-regret-sharp",
)
