"""The linear transition model, and what it gives (Lecture 11, Definition 2 and Lemma 14)."""

from verify import Lemma, Runs, Wrong, chain, max_over, next_stage, select, sqrt
from verify.quantities import H, N, P, V_hat, empirical, h
from verify.quantities.linear import conditioning, d, ridge
from verify.quantities.linear_model import (
    feature_norm,
    imprecision,
    linear_mdp,
    linear_mean,
    measure_norm,
    misfit,
    one_hot,
    weight_norm,
)
from verify.quantities.ridge_regression import prediction, width

from . import lin_runs

model = Lemma(
    "lin-model",
    [measure_norm <= sqrt(d), feature_norm <= 1, misfit == 0],
    title="The generated families are linear MDPs",
    source="Lecture 11, Definition 2",
    over=[
        Runs("lin-ucbvi", mdp=mdp, episodes=1, runs=2)
        for mdp in ("simplex:S=40,d=5", "signed:S=40,d=5", "signed:S=9,d=3", "one-hot")
    ],
    wrong=Wrong("a smaller norm", statement=measure_norm <= 0.999 * sqrt(d)),
    note="On any other model this is an assumption: the lemmas that need it are skipped where it fails.",
)

linearisation = Lemma(
    "lin-linearisation",
    [P(V_hat) == linear_mean, max_over(misfit) == 0],
    title="The mean of any function of the next state is linear in the features",
    source="Lecture 11, Lemma 14",
    over=lin_runs,
    assumes=[linear_mdp],
    live_when=h < H - 1,
    scale=imprecision,
    rests_on=[model],
    wrong=Wrong("the estimate in place of the true weights", statement=P(V_hat) == prediction),
    note="The second relation is the supremum over all f. The first is the case that the proof uses.",
)

weight_bound = Lemma(
    "lin-weight-bound",
    [chain(weight_norm, sqrt(d) * (H - h - 1), H * sqrt(d)), H * measure_norm <= H * sqrt(d)],
    title="The true weights are short",
    source="Lecture 11, Lemma 14",
    over=lin_runs,
    assumes=[linear_mdp],
    where=max_over(abs(next_stage(V_hat)), "state") <= H - h - 1,
    live_when=h < H - 1,
    scale=imprecision,
    rests_on=[linearisation],
    part_of="lin-linearisation",
    wrong=Wrong("a smaller norm", statement=weight_norm <= 0.999 * sqrt(d) * (H - h - 1)),
)

counts = Lemma(
    "lin-one-hot",
    [width == 1 / sqrt(ridge + N), prediction == select(N > 0, N / (ridge + N) * empirical(V_hat), 0)],
    title="One-hot features turn the ellipsoid into counts, and the regression into a shrunk mean",
    source="Lecture 11, after Algorithm 2",
    over=lin_runs,
    assumes=[one_hot],
    scale=H * conditioning,
    wrong=Wrong("no shrinking", statement=prediction == select(N > 0, empirical(V_hat), 0)),
)
