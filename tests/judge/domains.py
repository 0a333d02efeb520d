"""The leaves of statements: how a file declares them, and their values at a point, in trials or on a run."""

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from judge import arithmetic as ar
from judge import terms
from judge.terms import add, computed, divide, each, multiply, subtract, summed, table


@dataclass(frozen=True)
class Domain:
    name: str
    leaves: dict  # the axes of each
    declared: str  # Python, with a {field} for each leaf that may be renamed
    whole_axes: tuple  # those that a term may sum over
    shapes: tuple  # the axes that a statement may have
    opaque: frozenset  # the leaves that NumPy computes
    labels: str  # the leaf that is a sequence of labels

    @property
    def axes(self):
        return frozenset(axis for axes in self.leaves.values() for axis in axes.split())


def decimals(nested, axes=""):
    return each(ar.decimal, 1)(table(nested, axes))


CONSTANTS = {"e": table(ar.exp(ar.ONE)), "pi": table(ar.irrational(+ar.PRECISE.pi))}

INPUTS = Domain(
    "inputs",
    {
        **dict.fromkeys(["x", "y", "m", "K", "d", "e", "pi", "trace"], ""),
        **dict.fromkeys(["a", "c", "t", "sums"], "episode"),
        "q": "dim",
        "v": "episode dim",
        "M": "row dim",
    },
    """
{K}, {d}, {m} = integer(1, 4), integer(1, 3), integer(-3, 12)
{x}, {y} = real(-1e6, 1e6), real(0, 1)
{a}, {c}, {t} = real(-1e6, 1e6, episode={K}), integer(0, 2, episode={K}), index({K})
{q}, {v}, {M} = distributions(dim={d}), vectors(episode={K}, dim={d}, norm=2), real(-1, 1, row={d}, dim={d})

@intermediate
def diagonal({M}):
    return list(np.diag({M}))

@quantity
def {trace}(diagonal):
    return sum(diagonal)

@quantity("s", "episode")
def {sums}({a}, {y}):
    return np.cumsum({a}) * {y}

@intermediate
def too_large({y}):
    return "it is larger" if {y} > 0.75 else None

hypothesis = Assumption("at most 3/4", too_large)
""",
    ("episode", "row", "dim"),
    ("", "episode", "episode", "dim", "episode dim", "row dim"),
    frozenset({"trace", "sums"}),
    "c",
)
REALS = [0, 1, 0.5, 0.1, 0.2, 0.3, 2, -1, 0.7, -0.4, 3, 1.25, -2.5, 1e-7, 1e5, 0.999999999, 7.3, 0.6]
SHARES = [0.5, 0.1, 0.3, 1, 0.25, 0.7, 0, 0.6]
DISTRIBUTIONS = [[1], [0.5, 0.5], [0.3, 0.7], [0, 1], [0.1, 0.2, 0.7], [0.25, 0, 0.75], [0.6, 0.3, 0.1]]


def draw_inputs(rng, longest):
    K, q = rng.randint(1, longest), rng.choice(DISTRIBUTIONS)

    def matrix(rows):
        return [[rng.choice(SHARES) * rng.choice([1, -1]) + 0 for _ in q] for _ in range(rows)]

    return {
        "K": K,
        "d": len(q),
        "m": rng.randint(-3, 12),
        "x": rng.choice(REALS),
        "y": rng.choice(SHARES),
        "a": rng.choices(REALS, k=K),
        "c": rng.choices(range(3), k=K),
        "t": list(range(1, K + 1)),
        "q": q,
        "v": matrix(K),
        "M": matrix(len(q)),
    }


def at_inputs(example):
    point = CONSTANTS | {name: decimals(x, INPUTS.leaves[name]) for name, x in example.items()}
    if "M" in point:
        point["trace"] = computed(table(ar.total(ar.decimal(row[i]) for i, row in enumerate(example["M"]))))
    if "a" in point:
        point["sums"] = computed(multiply(terms.running(ar.add, point["a"]), point["y"]))
    return point | {"hypothesis": table(ar.Number(int(example["y"] <= 0.75)))}


def shaken(point):
    """Where a statement cannot be settled exactly, a failure must survive moving its inputs a few ulps."""
    moved = each(lambda a: ar.Number(a.value, a.error + ar.ULP * abs(a.near)), 1)
    return point | {name: moved(x) for name, x in point.items() if name in ("x", "y", "a", "q", "v", "M")}


SAMPLES = Domain(
    "samples",
    {
        **dict.fromkeys(["y", "K", "e"], ""),
        **dict.fromkeys(["X", "Y", "Z"], "trial episode"),
        "t": "episode",
        "q": "dim",
        "F": "trial dim",
    },
    """
{K}, {d}, {y} = integer(1, 4), integer(1, 3), real(0, 1)
{q}, {t} = distributions(dim={d}), stopping_time({K})
{X}, {Y} = flips({y}, episode={K}), draws({q}, episode={K})
{F} = frequencies({Y}, {q})

@adapted(episode={K})
def {Z}(rng, past, {y}):
    return rng.choice([-1, 1], len(past)) * np.where(past.sum(axis=1) > 0, {y}, 1)
""",
    ("episode", "dim"),
    ("trial", "trial", "trial episode", "trial dim"),
    frozenset(),
    "Y",
)


def in_trials(example, drawn):
    """Trials with the same draws are evaluated once, and `weights` holds how many there were of each."""
    point = at_inputs(example)
    rows = np.ascontiguousarray(np.hstack(list(drawn.values())), dtype=float)
    _, first, weights = np.unique(rows.view(f"V{rows[0].nbytes}"), return_index=True, return_counts=True)
    point |= {name: decimals(x[first].tolist(), "trial episode") for name, x in drawn.items()}
    if "Y" in point:
        outcomes = decimals(list(range(example["d"])), "dim")
        point["F"] = divide(summed(each(ar.equal, 2)(point["Y"], outcomes), "episode"), point["K"])
    return point | {"weights": weights.tolist()}


RUNS = Domain(
    "runs",
    {
        **dict.fromkeys(["S", "A", "H", "K", "delta", "L", "L2", "pi"], ""),
        **dict.fromkeys(["k", "gap", "regret", "moves"], "episode"),
        **dict.fromkeys(["h", "value_cap"], "stage"),
        **dict.fromkeys(["xi", "cell", "n", "l1_error", "optimal_value_error", "mood"], "episode stage"),
        "V_star": "stage state",
        **dict.fromkeys(["r", "Q_star"], "stage state action"),
        **dict.fromkeys(["V_hat", "V_pi", "Delta", "occupancy"], "episode stage state"),
        **dict.fromkeys(["Q_hat", "bonus", "N", "action_probability"], "episode stage state action"),
        **dict.fromkeys(
            ["own_bonus", "declared_bonus", "r_hat", "variance_hat"], "episode stage state action"
        ),
        **dict.fromkeys(["p", "p_hat"], "episode stage next_state"),
    },
    """
from verify.quantities import *

{mood} = extra("mood", axes="episode stage")

@quantity("m", "episode")
def {moves}(memory, states):
    found = getattr(memory, "moves", 0) + np.cumsum((states[:, 1:-1] != states[:, :-2]).sum(axis=1))
    memory.moves = found[-1]
    return found

@intermediate
def too_large(mdp):
    return "it has more" if mdp.S > 2 else None

hypothesis = Assumption("at most two states", too_large)
""",
    ("stage", "state", "action", "next_state"),
    (
        "episode",
        "episode",
        "episode stage",
        "episode stage",
        "episode stage state",
        "stage state action",
        "episode stage next_state",
        "episode stage state action",
    ),
    frozenset({"moves"}),
    "cell",
)


def draw_mdp(rng):
    """The content of an MDP file."""
    H, S, A = rng.choice([(2, 2, 2), (3, 2, 2), (2, 3, 2), (2, 2, 3)])
    rows = [row for row in DISTRIBUTIONS if len(row) == S]
    return {
        "P": [[rng.choices(rows, k=A) for _ in range(S)] for _ in range(H)],
        "r": [[rng.choices(SHARES, k=A) for _ in range(S)] for _ in range(H)],
        "layout": "SAS/HSA",
        "start": rng.randrange(S),
    }


def on_run(mdp, episodes, delta, agent):
    """All that the manual's notation names, from the model and from what the agent recorded."""
    H, S, A = np.shape(mdp["r"])

    def recorded(name, axes):
        return computed(decimals([episode[name] for episode in episodes], f"episode {axes}"), H)

    def marks(indices, length, axes):
        return decimals(np.eye(length, dtype=int)[indices].tolist(), axes)

    def backward(choose):
        """H backups from 0: each makes one more stage right, from the last to the first."""
        V = decimals([[0] * S] * H, "stage state")
        for _ in range(H):
            Q = add(run["r"], terms.mean_next(run["rows"], V))
            V = choose(Q)
        return computed(V, H), computed(Q, H)

    states = np.array([episode["states"] for episode in episodes])
    sizes = {"S": S, "A": A, "H": H, "K": len(episodes), "delta": delta, "hypothesis": int(S <= 2)}
    run = CONSTANTS | {name: decimals(x) for name, x in sizes.items()}
    run |= {
        "k": decimals(list(range(len(episodes))), "episode"),
        "h": decimals(list(range(H)), "stage"),
        "r": decimals(mdp["r"], "stage state action"),
        "rows": decimals(mdp["P"], "stage state action next_state"),
        "start": marks(mdp["start"], S, "state"),
        "in": marks(states[:, :-1], S, "episode stage state"),
        "chosen": marks(
            np.array([episode["policy"] for episode in episodes]), A, "episode stage state action"
        ),
        "V_hat": recorded("V", "stage state"),
        "Q_hat": recorded("Q", "stage state action"),
        "bonus": recorded("bonus", "stage state action"),
        "mood": recorded("mood", "stage"),
        "cell": decimals(
            (states[:, :-1] * A + [episode["actions"] for episode in episodes]).tolist(), "episode stage"
        ),
    }
    for name, power in (("L", 1), ("L2", 2)):
        run[name] = terms.log(divide(decimals(2 * S**power * A * H * len(episodes)), run["delta"]))
    moves = [sum(int(s[i] != s[i + 1]) for i in range(H - 1)) for s in states]
    run["moves"] = computed(terms.running(ar.add, decimals(moves, "episode")))

    run["V_star"], run["Q_star"] = backward(lambda Q: terms.folded(ar.larger, Q, "action"))
    run["V_pi"], _ = backward(lambda Q: terms.played(run, Q))
    run["Delta"] = subtract(run["V_hat"], run["V_pi"])
    run["gap"] = terms.at_start(run, subtract(run["V_star"], run["V_pi"]))
    run["regret"] = terms.running(ar.add, run["gap"])
    run["xi"] = terms.surprise(run, run["Delta"])
    run["action_probability"] = computed(run["chosen"])
    run["occupancy"] = computed(occupancy(mdp, episodes))

    steps = multiply(multiply(run["in"], run["chosen"]), marks(states[:, 1:], S, "episode stage next_state"))
    counts = terms.running(ar.add, steps)
    earlier = terms.previous(counts, table(ar.ZERO))
    run["N"] = summed(earlier, "next_state")
    run["seen rows"] = divide(earlier, run["N"])
    run["n"] = terms.visited(run, summed(counts, "next_state"))
    run["p"] = terms.visited(run, run["rows"])
    run["p_hat"] = divide(terms.visited(run, counts), run["n"])
    error = subtract(run["p_hat"], run["p"])
    run["l1_error"] = computed(summed(terms.absolute(error), "next_state"))
    run["optimal_value_error"] = computed(terms.absolute(terms.mean_next(error, run["V_star"])), H)
    run["variance_hat"] = terms.empirical_variance(run, run["V_hat"])
    run["r_hat"] = run["r"]
    if agent == "Learner":
        paid = multiply(multiply(run["in"], run["chosen"]), recorded("rewards", "stage"))
        totals = terms.previous(terms.running(ar.add, paid), table(ar.ZERO))
        run["r_hat"] = divide(totals, each(ar.larger, 2)(run["N"], decimals(1)))
    formula, cap = declared(run, agent)
    run["declared_bonus"], run["value_cap"] = computed(formula, H), cap
    run["own_bonus"] = run["declared_bonus"] if agent == "Terse" else run["bonus"]
    run["r_hat"] = computed(np.broadcast_arrays(run["r_hat"], run["N"])[0], H)
    return run


def declared(run, agent):
    """The formula for the bonus and the cap of each class in agent.py. `Recorder` has the printed ones."""
    H, N, h, k, one = run["H"], run["N"], run["h"], run["k"], decimals(1)
    if agent == "Learner":
        root = terms.sqrt(divide(terms.log(add(k, decimals(2))), add(N, one)))
        return divide(root, add(h, one)), subtract(H, divide(h, decimals(2)))
    if agent == "Terse":
        formula = divide(k, multiply(decimals(10), N))
        formula = each(lambda x: ar.Number(math.inf) if x.undefined else x, 1)(formula)
        return formula, np.broadcast_arrays(decimals(2.5), h)[0]
    radius = multiply(add(H, H), terms.sqrt(divide(run["L"], add(N, one))))
    return each(ar.smaller, 2)(subtract(H, h), radius), subtract(H, h)


def occupancy(mdp, episodes):
    states, found = range(len(mdp["r"][0])), []
    for episode in episodes:
        stages = [[Fraction(s == mdp["start"]) for s in states]]
        for rows, policy in list(zip(mdp["P"], episode["policy"], strict=True))[:-1]:
            now = stages[-1]
            stages.append(
                [sum(now[s] * Fraction(str(rows[s][policy[s]][y])) for s in states) for y in states]
            )
        found.append([[ar.rounded(x) for x in stage] for stage in stages])
    return table(found, "episode stage state")
