"""What the proof needs of a bonus: an average large enough for optimism, and small enough for regret."""

from functools import partial

from verify import Lemma, Wrong, define, sqrt
from verify.quantities import H, V_star, value_cap
from verify.quantities.layers import excess_power, in_counts

from . import PAPER, runs, step_sizes
from .algorithm import bonus_formula
from .notation import B, beta, radius, rate, t
from .step_sizes import W, m, roots, squares_by_roots

step = partial(Lemma, source=f"{PAPER}, Lemma 4.3")

c_star = define("c_star", (H - 1) * sqrt((2 * H + 1) / (8 * H**3)), "c^*")

constant = step(
    "ql-constant",
    [(H - 1) * sqrt(W / 2) <= c_star * sqrt(H**3) * m, c_star <= 1 / 2],
    title="With known rewards, the bonus c sqrt(H^3 L / t) covers the noise once c is c*, which rises to 1/2",
    over=step_sizes.sequences,
    effort=0.25,
    part_of="ql-optimism",
    rests_on=[squares_by_roots],
    wrong=Wrong("99.9% of c*", statement=(H - 1) * sqrt(W / 2) <= 0.999 * c_star * sqrt(H**3) * m),
)

high_cap = step(
    "ql-cap-large",
    V_star <= value_cap,
    title="The cap cuts off no optimal value",
    over=runs,
    part_of="ql-optimism",
    wrong=Wrong("half the cap", statement=V_star <= value_cap / 2),
)

large = step(
    "ql-bonus-large",
    radius <= B,
    title="The averaged bonus is at least the radius of the noise",
    over=runs,
    layer="enough",
    part_of="ql-optimism",
    where=t >= 1,
    live_when=radius > 0,
    given=[high_cap],
    rests_on=[constant, bonus_formula],
    wrong=Wrong("99% of the least bonus that does", algorithm="q-learning/ShortBonus"),
)

small = step(
    "ql-bonus-small",
    [B <= beta / sqrt(t), excess_power(rate) <= 0],
    title="The averaged bonus shrinks as 1 / sqrt(t)",
    over=runs,
    layer="not too much",
    assumes=[in_counts],
    part_of="ql-regret",
    where=t >= 1,
    rests_on=[roots],
    wrong=Wrong("99.9% of beta", statement=B <= 0.999 * beta / sqrt(t)),
)
