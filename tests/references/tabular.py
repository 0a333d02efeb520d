"""The tabular objects as the lecture defines them, in plain loops."""

import numpy as np


def policy_values(P, r, policy):
    H, S, _ = r.shape
    V = np.zeros((H + 1, S))
    for h in reversed(range(H)):
        for s in range(S):
            V[h, s] = r[h, s, policy[h, s]] + P[h, s, policy[h, s]] @ V[h + 1]
    return V[:H]


def occupancy(P, policy, start):
    H, S = policy.shape
    d = np.zeros((H, S))
    d[0, start] = 1
    for h in range(H - 1):
        d[h + 1] = d[h] @ P[h, np.arange(S), policy[h]]
    return d


def counts_before(states, actions, S, A, pooled):
    """`[episodes + 1, H, S, A, S]`: the transitions seen before each episode, and after the last."""
    K, H = actions.shape
    counts = np.zeros((K + 1, H, S, A, S))
    for k in range(K):
        counts[k + 1] = counts[k]
        for h in range(H):
            counts[k + 1, slice(None) if pooled else h, states[k, h], actions[k, h], states[k, h + 1]] += 1
    return counts


def ucbvi_plan(counts, r, K, delta, scale):
    H, S, A = r.shape
    N = counts.sum(-1)
    model = np.where(N[..., None] > 0, counts / np.maximum(N, 1)[..., None], 1 / S)
    radius = scale * 2 * H * np.sqrt(np.log(2 * S * A * H * K / delta) / (N + 1))
    bonus = np.minimum(np.arange(H, 0, -1)[:, None, None], radius)
    Q, V = np.zeros((H, S, A)), np.zeros((H + 1, S))
    for h in reversed(range(H)):
        Q[h] = r[h] + bonus[h] + model[h] @ V[h + 1]
        V[h] = np.minimum(H - h, Q[h].max(1))
    return V[:H], Q, bonus, model
