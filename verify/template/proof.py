"""The proof. Each lemma has a wrong variant, which shows that its check can fail."""

from verify import Lemma, Max, Min, Runs, Wrong, define, log, max_over, running_sum, select, sqrt, sum_stages
from verify.lemmas.tabular.optimism import optimism
from verify.quantities import (
    A,
    Delta,
    H,
    K,
    N,
    Q_hat,
    S,
    V_hat,
    at_start,
    delta,
    empirical,
    h,
    k,
    l1_error,
    n,
    played,
    r,
    regret,
    visited,
    xi,
)

runs = Runs("my-paper")
L = define("L", S * log(2) + log(S * A * H * K / delta))
b = define("b", (H - h - 1) * sqrt(L / Max(2 * N, L)))
best_Q = max_over(Q_hat, "action")

concentration = Lemma(
    "my-paper-concentration",
    l1_error <= sqrt(2 * L / n),
    title="After n visits to a cell, its empirical transitions are close to the true ones",
    source="Lemma 1",
    over=runs,
    trivial=2,  # two distributions are never further apart, so a larger bound tests nothing
    fails_at_most=delta,
    wrong=Wrong("without the logarithm", statement=l1_error <= sqrt(1 / n)),
)

backup = Lemma(
    "my-paper-backup",
    [
        Q_hat == r + b + select(N >= 1, empirical(V_hat), 0),
        V_hat == Min(H - h, best_Q),
        played(Q_hat) == best_Q,
    ],
    title="The agent is greedy for the empirical backup with the bonus b",
    source="Algorithm 1",
    over=runs,
    wrong=Wrong("a bonus that is 1% short", algorithm="my-paper:bonus_scale=0.99"),
)

martingale = define("martingale", running_sum(sum_stages(xi)), "M_k")
overestimate = running_sum(at_start(Delta))
bound = H * (H - 1) * (S * A + sqrt(2 * L * S * A * (k + 1)))

regret_bound = Lemma(
    "my-paper-regret",
    regret - martingale <= bound,
    title="The regret, less a martingale, grows as the square root of the episodes",
    source="Theorem 1",
    over=runs,
    trivial=H * (k + 1),
    given=[concentration, optimism],
    rests_on=[backup],
    waterfall=[
        ("measured regret", regret),
        ("optimism", overestimate),
        ("the martingale", overestimate - martingale),
        ("the model error is at most the bonus", running_sum(sum_stages(visited(2 * b)))),
        ("counting", bound),
    ],
    noise_steps=["the martingale"],
    wrong=Wrong("without the square root's term", statement=regret - martingale <= H * (H - 1) * S * A),
)
