"""Lecture 11: UCB on bandits. The text's K arms and T rounds are A and K here."""

from verify import Runs

ucb_runs = Runs("ucb")

TITLE = "Bandits and UCB"
CONTENTS = ("algorithm", "concentration", "optimism", "regret", "anytime")
# A baseline of format 1 counted these as live in checks that could not fail.
RECOUNTED = ("ucb-concentration", "ucb-concentration-sharp")
