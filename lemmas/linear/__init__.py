"""Lecture 11: linear MDPs and Lin-UCBVI."""

from verify import Runs

lin_runs = Runs("lin-ucbvi")

CONTENTS = ("algorithm", "model", "confidence", "tails", "optimism", "episode", "potential", "regret")
