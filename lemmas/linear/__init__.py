"""Lecture 11: linear MDPs and Lin-UCBVI."""

from verify import Runs

lin_runs = Runs("lin-ucbvi")

TITLE = "Linear MDPs and Lin-UCBVI"
CONTENTS = ("algorithm", "model", "confidence", "tails", "optimism", "episode", "potential", "regret")
