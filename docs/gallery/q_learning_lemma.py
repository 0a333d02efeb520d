"""Q is at least the average of its targets, in which the step sizes favour the later ones."""

from verify import Lemma, Runs
from verify.quantities import H, N, Q_hat, V_hat, arrived, over_visits, r

alpha = (H + 1) / (H + N + 1)
average = over_visits(lambda y: (1 - alpha) * y + alpha * (r + arrived(V_hat)))
bound = Lemma("weighted-targets", average <= Q_hat, over=Runs("optimistic"), where=N >= 1)
