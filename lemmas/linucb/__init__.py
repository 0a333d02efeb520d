"""LinUCB on contextual linear bandits, by the analysis of Abbasi-Yadkori, Pál and Szepesvári (2011).

The constants are those of rewards in [0, 1], and are derived in docs/catalogue/linucb.md.
"""

from verify import Runs

TITLE = "LinUCB"
CONTENTS = ("confidence", "algorithm", "bonus", "optimism", "potential", "regret")
PAPER = "Abbasi-Yadkori et al. 2011"

runs = [
    Runs("linucb"),
    Runs("linucb", algorithm="linucb:per_arm=true", mdp="contexts:per_arm=true", episodes=5_000, runs=5),
]
