"""Chapter 3: optimism and Bellman equations where Q* and V* are linear. On its runs, k counts rounds."""

from verify import Runs

rounds = Runs("optimistic-linear")

TITLE = "Linear value functions"
CONTENTS = ("algorithm", "bellman", "concentration", "decomposition", "independence", "pac")
# A baseline of format 1 counted these as live in checks that could not fail.
RECOUNTED = (
    "optimal-parameters-feasible",
    "return-concentration",
    "linear-values-decomposition",
    "eps-independence-count",
    "eps-independence-count-sharp",
    "eps-independence-count-rounds",
    "pac-guarantee",
)
