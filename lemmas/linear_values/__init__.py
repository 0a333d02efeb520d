"""Chapter 3: optimism and Bellman equations where Q* and V* are linear. On its runs, k counts rounds."""

from verify import Runs

rounds = Runs("optimistic-linear")

TITLE = "Linear value functions"
CONTENTS = ("algorithm", "bellman", "concentration", "decomposition", "independence", "pac")
