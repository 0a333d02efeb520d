"""After N visits, the bonuses that Q still carries weigh between 1 / sqrt(N) and 2 / sqrt(N)."""

from verify import Lemma, Runs, chain, extra, sqrt
from verify.quantities import N

weighted = extra("weighted", r"\sum_i \alpha_N^i / \sqrt{i}")
bound = Lemma(
    "step-weights", chain(1 / sqrt(N), weighted, 2 / sqrt(N)), over=Runs("optimistic"), where=N >= 1
)
