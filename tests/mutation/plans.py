"""Decides whether a mutant changes its plans, by comparing it with its original. No lemma takes part.

Both observe the same random episodes, whatever they plan. The first of these visit each cell once, and until
then only a first V that is lower counts, since an unvisited cell's value is free. So are ties, whatever lies
beyond the cap, and in a class with `scale` a larger constant in the bonus.
"""

from functools import lru_cache

import numpy as np

from verify import Task

ALL, POLICY_AND_V = "all fields", "policy and V"

# S, A, H and episodes. The long ones are for values that leave their cap late.
_TABULAR = [(3, 2, 4, 300), (4, 5, 1, 400), (2, 2, 2, 4000), (2, 3, 3, 3000)]
_SIZES = {
    "ucb": [(1, 5, 1, 300), (1, 2, 1, 3000)],
    "linucb": [(4, 5, 1, 300), (3, 2, 1, 3000)],
    "lin-ucbvi": [(3, 2, 4, 300), (4, 5, 1, 100), (4, 2, 2, 1500), (2, 4, 3, 1500)],
}


@lru_cache(maxsize=16)
def _world(sizes, learns):
    """A task, and the arguments of each call of `observe`."""
    S, A, H, K = sizes
    rng = np.random.default_rng(sizes)
    # Rewards stay clear of the cap, and states differ enough for a variance term to matter.
    r = 0.2 * rng.random((H, S, A)) + 0.6 * (np.arange(S) % 2)[:, None]
    features = rng.dirichlet(np.ones(3), (S, A))
    states, actions = rng.integers(S, size=(K, H + 1)), rng.integers(A, size=(K, H))
    states[: S * A], actions[: S * A] = np.divmod(np.arange(S * A)[:, None], A)
    if H == 1:  # a contextual bandit stays in its context
        states[:, 1] = states[:, 0]
    paid = (rng.random((K, H)) < r[np.arange(H), states[:, :-1], actions]).astype(float)
    r.flags.writeable = features.flags.writeable = False
    task = Task(S, A, H, K, 0.05, 0, None if learns else r, rng, features, ridge=1.5, beta=2.5)
    return task, list(zip(*(states, actions, paid)[: 2 + learns], strict=True))


def _plans(kind, sizes):
    learns = getattr(kind, "learns_rewards", kind.family in ("ucb", "linucb"))
    task, episodes = _world(sizes, learns)
    agent, (S, A, H, _) = kind(task), sizes
    shapes = {"policy": (H, S), "V": (H, S), "Q": (H, S, A), "bonus": (H, S, A), "P_hat": (H, S, A, S)}
    for episode in episodes:
        plan = agent.plan()
        shown = {name: np.array(x) for name in shapes if (x := getattr(plan, name)) is not None}
        if any(x.shape != shapes[name] for name, x in shown.items()):
            raise ValueError("a field has the wrong shape")
        yield shown
        agent.observe(*(x.copy() for x in episode))


@lru_cache(maxsize=8)
def _expected(kind, sizes, scale):
    return list(_plans(type(kind.__name__, (kind,), {"scale": scale}), sizes))


def _scale(original, mutant, sizes):
    """The mutant's first bonus as a multiple of the original's, where that is free."""
    if not hasattr(original, "scale"):
        return 1.0
    ratio = next(_plans(mutant, sizes))["bonus"].flat[0] / next(_plans(original, sizes))["bonus"].flat[0]
    return float(ratio) if 1 < ratio < np.inf else 1.0


def clipped(kind, Q):
    """Q as far as it matters, which is up to the cap."""
    H = len(Q)
    printed_at_H = kind.family == "q-learning" and not hasattr(kind, "value_cap")
    cap = H if printed_at_H else np.arange(H, 0, -1).reshape(H, *[1] * (Q.ndim - 1))
    return np.clip(Q, 0 if kind.family in ("linucb", "lin-ucbvi") else -np.inf, cap)


def _same(x, y):
    return np.array_equal(x, y) or np.allclose(x, y, rtol=1e-9, atol=1e-9)


def _differences(kind, found, expected):
    Q, values = clipped(kind, expected["Q"]), (found["V"], expected["V"])
    if kind.family in ("ucb", "linucb"):  # V may be clipped or not
        values = tuple(clipped(kind, V) for V in values)
    chosen = np.take_along_axis(Q, found["policy"][..., None], 2)[..., 0]
    if not (_same(*values) and _same(chosen, Q.max(axis=2))):
        return {ALL, POLICY_AND_V}
    others = all(_same(found[name], expected[name]) for name in ("bonus", "P_hat") if name in expected)
    return set() if others and _same(clipped(kind, found["Q"]), Q) else {ALL}


def changes(original, mutant):
    """The views in which the mutant's plans differ other than by a free choice, and whether they differ at
    all. It raises whatever the mutant raises.
    """
    views, differs = set(), False
    for sizes in _SIZES.get(original.family, _TABULAR):
        scale = _scale(original, mutant, sizes)
        differs |= scale != 1
        unvisited = 0 if original.family in ("linucb", "lin-ucbvi") else sizes[0] * sizes[1]
        pairs = zip(_plans(mutant, sizes), _expected(original, sizes, scale), strict=True)
        for k, (found, expected) in enumerate(pairs):
            if all(np.array_equal(found[name], x) for name, x in expected.items()):
                continue
            differs = differs or not all(_same(found[name], x) for name, x in expected.items())
            if k >= unvisited:
                views |= _differences(original, found, expected)
            elif k == 0 and not np.all(found["V"] >= clipped(original, expected["V"]) - 1e-9):
                views |= {ALL, POLICY_AND_V}
            if POLICY_AND_V in views:
                return views, True
    return views, differs
