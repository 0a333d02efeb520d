"""Lemma 3.6: few vectors can each be eps-independent (Definition 3.5) of those before them."""

from collections.abc import Iterator
from functools import cache, partial

import numpy as np

from verify import Inputs, Lemma, Runs, Wrong, ceil, chain, e, integer, log, real, sqrt, vectors
from verify.measures.independence import doubling_sequence, leaning_sequence
from verify.quantities import K
from verify.quantities.independence import (
    B_phi,
    B_theta,
    closed_bound,
    count,
    distinct_count,
    epsilon,
    independent,
    kept_log_det,
    kept_trace,
    leverage,
    longest,
    next_log_det,
    regulariser,
    width,
)
from verify.quantities.linear import d, x
from verify.quantities.linear_model import short_features
from verify.typing import Floats, Point


def sequence(members: Floats, scale: float) -> Point:
    return {d: members.shape[1], K: len(members), epsilon: scale, x: members[:, None, :]}


@cache
def extremal() -> list[Point]:
    sizes = [(1, 0.01), (2, 0.5), (3, 1.0), (5, 1.9)]
    return [sequence(leaning_sequence(size, scale), scale) for size, scale in sizes]


def shrunken() -> Iterator[Point]:
    """An extremal sequence in a ball of radius 1/1000, with eps = 1e-6."""
    yield {**sequence(doubling_sequence(1, 1e-3) / 1000, 1e-6), B_theta: 1.0, B_phi: 1e-3}


sizes: Point = {d: integer(1, 4), K: integer(1, 30), epsilon: real(0.01, 2)}
sequences = Inputs({**sizes, x: vectors(episode=K, stage=1, dim=d)}, examples=extremal, label="sequences")
radii: Point = {B_theta: real(0.1, 10), B_phi: real(1e-3, 10)}
other_balls = Inputs(
    {**sizes, **radii, x: vectors(norm=B_phi, episode=K, stage=1, dim=d)},
    examples=shrunken,
    label="other balls",
)
everywhere: list[Runs | Inputs] = [Runs("lin-ucbvi"), sequences]

result = partial(Lemma, source="Chapter 3, Lemma 3.6", role="guarantee")
step = partial(result, part_of="eps-independence-count")
on_kept = partial(step, over=everywhere, where=independent > 0, assumes=[short_features])
distinct = distinct_count(x)
conditioning = kept_trace / regulariser

definition = on_kept(
    "eps-independence",
    epsilon <= width,
    title="For each vector that is counted, two parameters that agreed before it differ by over eps on it",
    source="Chapter 3, Definition 3.5",
    scale=10**6 * epsilon,  # the witness is found in floats, while the decision is exact
    wrong=Wrong("1% more than eps", statement=1.01 * epsilon <= width),
)

ellipsoid = on_kept(
    "independence-ellipsoid",
    width <= sqrt(2 * epsilon**2 * leverage),
    title="The two constraints on the parameters lie within one ellipsoid",
    scale=conditioning,
    note="The first set of the printed chain lacks its max.",
    wrong=Wrong("1.9 in place of 2", statement=width <= sqrt(1.9 * epsilon**2 * leverage)),
)

half = on_kept(
    "independence-leverage",
    1 / 2 <= leverage,
    title="An independent vector has a squared norm of at least 1/2 under the inverse of V",
    scale=conditioning,
    rests_on=[definition, ellipsoid],
    note="The converse fails, so the count does not use this test.",
    wrong=Wrong("0.51 in place of 1/2", statement=0.51 <= leverage),
)

growth = on_kept(
    "independence-determinant-step",
    [kept_log_det + log(3 / 2) <= next_log_det, next_log_det == kept_log_det + log(1 + leverage)],
    title="So it multiplies the determinant by at least 3/2",
    scale=conditioning,
    rests_on=[half],
    wrong=Wrong("1.51 in place of 3/2", statement=kept_log_det + log(1.51) <= next_log_det),
)

floor_of_determinant = d * log(regulariser) + (count - 1) * log(3 / 2)

determinant_floor = on_kept(
    "independence-determinant-floor",
    floor_of_determinant <= kept_log_det,
    title="The determinant grows geometrically with the count",
    scale=conditioning,
    rests_on=[growth],
    wrong=Wrong("one factor more", statement=floor_of_determinant + log(3 / 2) <= kept_log_det),
)

determinant_ceiling = on_kept(
    "independence-determinant-ceiling",
    chain(kept_log_det, d * log(kept_trace / d), d * log(count / d + regulariser)),
    title="By its trace and the AM-GM inequality, it grows only polynomially",
    scale=conditioning,
    wrong=Wrong("without lambda", statement=kept_log_det <= d * log(count / d)),
)

squeeze = on_kept(
    "independence-squeeze",
    floor_of_determinant <= d * log(count / d + regulariser),
    title="The two bounds on the determinant, side by side",
    rests_on=[determinant_floor, determinant_ceiling],
    wrong=Wrong(
        "3 in place of 3/2",
        statement=d * log(regulariser) + (count - 1) * log(3) <= d * log(count / d + regulariser),
    ),
)

y = real(1, np.inf)
a = real(0, np.inf)

solving = step(
    "independence-solving",
    [log(y) <= y / e, 1 + a * y <= (1 + a) * y],
    title="These turn y <= ln(1 + a y), for y >= 1, into y <= e / (e - 1) ln(1 + a)",
    prove=True,
    wrong=Wrong("y / 2.8 in place of y / e", statement=log(y) <= y / 2.8),
)

constants = step(
    "independence-constants",
    [e / ((e - 1) * log(3 / 2)) <= 3.902, 4 / log(3 / 2) <= 9.866, 1 <= log(1 + 1 / log(3 / 2))],
    title="The constants of the closed bound are rounded up, and it covers y < 1 too",
    prove=True,
    wrong=Wrong("3.901 in place of 3.902", statement=e / ((e - 1) * log(3 / 2)) <= 3.901),
)

independence_count = result(
    "eps-independence-count",
    count <= closed_bound(d, epsilon),
    title="At most 3.902 d ln(1 + 9.866 / eps^2) vectors are each eps-independent of those before",
    over=everywhere,
    assumes=[short_features],
    headline=True,
    trivial=distinct,
    rests_on=[squeeze, solving, constants],
    wrong=Wrong("2.7 in place of 3.902", statement=count <= 2.7 * d * log(1 + 9.866 / epsilon**2)),
)

sharp = step(
    "eps-independence-count-sharp",
    count <= longest,
    title="The same argument with the best weight on lambda, solved for n numerically",
    over=everywhere,
    assumes=[short_features],
    trivial=distinct,
    rests_on=[squeeze],
    wrong=Wrong("four fifths of it", statement=count <= 0.8 * longest),
)

scaled = step(
    "eps-independence-count-scaled",
    count <= closed_bound(d, epsilon / (B_theta * B_phi)),
    title="In other balls the bound depends on eps / (B_theta B_phi) alone",
    over=other_balls,
    rests_on=[independence_count],
    wrong=Wrong("eps not squared", statement=count <= closed_bound(d, sqrt(epsilon) / (B_theta * B_phi))),
)

line = step(
    "eps-independence-line",
    count <= 1 + ceil(log(4 / epsilon**2) / log(2)),
    title="On a line the exact maximum is 1 + ceil(log2(4 / eps^2))",
    over=Inputs(
        {K: integer(1, 30), epsilon: real(0.01, 2), x: vectors(episode=K, stage=1, dim=1)},
        examples=lambda: [sequence(doubling_sequence(1, scale), scale) for scale in (0.01, 0.3, 1.9)],
        label="sequences on a line",
    ),
    wrong=Wrong("one fewer", statement=count <= ceil(log(4 / epsilon**2) / log(2))),
)

printed = result(
    "eps-independence-count-as-printed",
    count <= 1000 * d * log(1 / epsilon),
    title="At most C d ln(1 / eps) vectors are independent, here with C = 1000",
    over=Inputs(
        examples=lambda: [sequence(leaning_sequence(5, 1.0), 1.0)], label="33 vectors in 5 dimensions"
    ),
    repaired_by=independence_count,
    note="An edge case: at eps = 1 the bound is 0 for every C. It is meant for eps near 0.",
)

printed_scaled = result(
    "eps-independence-count-scaled-as-printed",
    count <= 1000 * d * log(B_theta**2 * B_phi**2 / epsilon),
    title="In other balls at most C d ln(B_theta^2 B_phi^2 / eps) are, here with C = 1000",
    over=Inputs(examples=shrunken, label="23 vectors in a small ball"),
    repaired_by=scaled,
    note="A typo: eps must be squared. With B_phi = 1e-3 and eps = 1e-6 the bound is 0 for every C.",
)
