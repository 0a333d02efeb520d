"""What the proof needs of a bonus: at least beta widths for optimism, and few widths for the regret."""

from functools import partial

from verify import Lemma, Wrong
from verify.quantities import bonus, declared_bonus, own_bonus

from . import PAPER, runs
from .multiples import alpha_bar, excess_power, in_widths
from .notation import beta, rounding, width

step = partial(Lemma, source=f"{PAPER}, Theorem 3", over=runs, scale=rounding * (abs(own_bonus) + width))

formula = step(
    "oful-bonus",
    bonus == declared_bonus,
    title="The bonus is task.beta widths, or else what the agent declares",
    part_of="oful-optimism",
    layer="formula",
    wrong=Wrong("a bonus that is 1% larger than it says", algorithm="linucb/LongBonus"),
)

large = step(
    "oful-bonus-large",
    beta * width <= own_bonus,
    title="The bonus is at least beta widths",
    part_of="oful-optimism",
    layer="enough",
    wrong=Wrong("a bonus that is 1% short", algorithm="linucb/ShortBonus"),
)

small = step(
    "oful-bonus-small",
    [own_bonus <= alpha_bar * width, excess_power <= 0],
    title="The bonus shrinks with the width: its multiple grows no faster than a power of the logarithm",
    part_of="oful-regret",
    layer="not too much",
    assumes=[in_widths],
    wrong=Wrong("a multiple that grows as the tenth root of the round", algorithm="linucb/GrowingMultiple"),
)
