"""UCBVI with a bonus that scales with the empirical variance of the next value.

Optimism by a monotone bonus is the idea of Zhang, Ji and Du, "Is Reinforcement Learning More Difficult Than
Bandits?" (2021). The statements and their constants are not theirs: docs/catalogue/bernstein.md derives them.
"""

from verify import Runs

TITLE = "UCBVI with a variance bonus"
PAPER = "After Zhang et al. 2021"
CONTENTS = ("algorithm", "bonus", "events", "monotone", "optimism", "surplus", "total_variance", "regret")
runs = Runs("bernstein")
