"""Where an O(.) of the text hides no constant at all. The first three have a right side of 0."""

import numpy as np

from verify import Inputs, Lemma, Runs, log, real, sqrt
from verify.quantities import H, K, k, regret
from verify.quantities.golf import beta
from verify.quantities.golf_coverage import C_cov, potential, share

from .coverability_regret import absorption, coverability_regret
from .eluder_regret import d_BE, eluder_regret
from .potential import coverability_potential

GENEROUS = 100  # stands for the hidden constant

zero_dimension = Lemma(
    "golf-regret-eluder-as-printed",
    regret <= GENEROUS * H * sqrt(d_BE * beta * K),
    title="GOLF's regret is O(H sqrt(d_BE beta K))",
    source="Lecture 11, Theorem 24",
    over=Runs("golf", mdp="near-tie", episodes=100),
    where=k + 1 == K,
    repaired_by=eluder_regret,
    note="Edge case: residuals below 1 / sqrt(K) make d_BE zero, yet cost regret. Read max(1, d_BE).",
)

one_distribution = Lemma(
    "coverability-potential-as-printed",
    potential <= GENEROUS * log(K),
    title="The potential of T distributions is O(log T)",
    source="Lecture 11, Lemma 26",
    over=Inputs(examples=[{K: 1, share: np.ones((1, 1, 1, 1))}], label="one distribution"),
    repaired_by=coverability_potential,
    note="Edge case: at T = 1 the sum is 1 and log T is 0. The proof's own 2 log(1 + T) is right.",
)

one_episode = Lemma(
    "golf-regret-coverability-as-printed",
    regret <= GENEROUS * H * sqrt(C_cov * beta * K * log(K)),
    title="GOLF's regret is O(H sqrt(C beta K log K))",
    source="Lecture 11, Theorem 27",
    over=Runs("golf", mdp="decoy", episodes=1),
    repaired_by=coverability_regret,
    note="Edge case: at K = 1 the regret is 0.9 and log K is 0. Read log(1 + K).",
)

C, n, width = real(1, np.inf), real(2, np.inf, symbol="K"), real(0, np.inf, symbol=r"\beta")

dropped_burn_in = Lemma(
    "golf-burn-in-absorption-as-printed",
    2 * C <= GENEROUS * sqrt(C * width * n * log(n)),
    title="The burn-in's 2 C is O(sqrt(C beta K log K))",
    source="Lecture 11, Theorem 27",
    over=Inputs(
        examples=[{C: 2.0**20, n: 2.0, width: np.log(2 * 2**20 / 0.05)}], label="2^20 arms and members"
    ),
    repaired_by=absorption,
    note="Gap: the ratio grows as sqrt(C / log C). The theorem stands, since the burn-in is also at most K.",
)
