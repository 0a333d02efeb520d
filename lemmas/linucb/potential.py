"""The widths of the pulled arms add up to little, for any agent and any ridge.

The usual form clips the widths, and needs a ridge of at least X^2. Clipping the regret does not.
"""

from functools import partial

from verify import Inputs, Lemma, Min, Wrong, define, log, real, running_max, running_sum, select
from verify.quantities import k, own_bonus, visited
from verify.quantities.linear import d

from . import PAPER, runs
from .notation import Gamma, Gamma_all, X, beta, models, most_gain, n, ridge, rounding, width

step = partial(Lemma, source=f"{PAPER}, Theorem 3", over=runs, part_of="oful-regret", role="guarantee")

w = define("w", visited(width), "w_k")
alpha = select(own_bonus > 0, own_bonus / width, 0)
c = define("c", running_max(visited(alpha + beta)), "c_n")  # the most widths that a round has risked
Gamma_bar = define("Gamma_bar", most_gain(n, models * d), r"\bar\Gamma_n")

u, y = real(0, 1e6), real(1e-6, 1e6)

clip = step(
    "oful-clip",
    Min(1, y * u) <= (y + 1 / 2) * log(1 + u),
    title="A clipped multiple of u is at most a multiple of ln(1 + u)",
    over=Inputs({u: u, y: y}, examples=[{u: 1 / corner, y: corner} for corner in (0.5, 16.0, 1024.0)]),
    note="By concavity the worst u is 1 / y, and there ln(1 + 1/y) >= 2 / (2y + 1).",
    wrong=Wrong("0.49 in place of 1/2", statement=Min(1, y * u) <= (y + 0.49) * log(1 + u)),
)

telescoping = step(
    "oful-telescoping",
    Gamma_all == running_sum(log(1 + w**2)),
    title="Each pull multiplies a determinant by one plus its squared width",
    scale=running_max(rounding),
    wrong=Wrong("the squares in place of their logarithms", statement=Gamma_all == running_sum(w**2)),
)

determinant = step(
    "oful-determinant",
    [Gamma_all <= Gamma_bar, Gamma <= most_gain(k)],
    title="By the trace and the AM-GM inequality, the log-determinants grow only logarithmically",
    trivial=n * log(1 + X**2 / ridge),
    scale=rounding,
    wrong=Wrong(
        "X in place of its square", statement=Gamma_all <= models * d * log(1 + n * X / (models * d * ridge))
    ),
)

squares = running_sum(Min(1, c * w) ** 2)

potential = step(
    "oful-potential",
    squares <= (c**2 + 1 / 2) * Gamma_all,
    title="The squares of the clipped widths add up to a multiple of the log-determinant",
    trivial=n,
    scale=running_max(rounding) * c**2,
    rests_on=[clip, telescoping],
    wrong=Wrong("without the 1/2", statement=squares <= c**2 * Gamma_all),
)
