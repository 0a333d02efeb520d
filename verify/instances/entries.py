"""Transitions as an unordered list of outcomes: the form in which models are built and altered."""

from typing import NamedTuple, Self

import numpy as np

from verify.base.arrays import Floats, Ints
from verify.episodic.mdp import MDP


class Entries(NamedTuple):
    """Cell (h, s, a) owns row `(h * S + s) * A + a`. Where all stages are alike, only stage 0 is listed."""

    row: Ints
    target: Ints  # may repeat within a row
    probability: Floats

    @classmethod
    def certain(cls, row: Ints, target: Ints | int) -> Self:
        return cls(row, np.broadcast_to(target, row.shape), np.ones(len(row)))

    def moved(self, rows: Ints | int) -> "Entries":
        return self._replace(row=self.row + rows)

    def joined(self, *others: "Entries") -> "Entries":
        return Entries(*(np.concatenate(parts) for parts in zip(self, *others, strict=True)))

    def mdp(self, r: Floats, start: int = 0) -> MDP:
        """The model with rewards `r[H, S, A]`, in which repeated outcomes are added up."""
        _, S, A = r.shape
        possible = self.probability > 0
        keys, probability = (self.row * S + self.target)[possible], self.probability[possible]
        if (keys[1:] <= keys[:-1]).any():
            keys, entry = np.unique(keys, return_inverse=True)
            probability = np.bincount(entry, probability).astype(np.float64)
        return MDP.from_entries(keys // S, keys % S, probability, r, start, staged=keys[-1] // S >= S * A)
