"""Lecture 11, from Assumption 1 to Theorem 27: GOLF and its two analyses."""

from verify import Runs

golf_runs = Runs("golf")

TITLE = "Function classes and GOLF"
CONTENTS = (
    "algorithm",
    "containment",
    "squared_error",
    "tails",
    "decomposition",
    "conversion",
    "separation",
    "eluder_regret",
    "potential",
    "coverability_regret",
)
# A baseline of format 1 counted these as live in checks that could not fail.
RECOUNTED = (
    "golf-containment",
    "golf-containment-margin",
    "golf-regret-decomposition",
    "golf-regret-eluder-policies",
    "golf-martingale-bound",
    "golf-regret-eluder-points",
    "golf-regret-eluder",
    "golf-regret-coverability",
)
