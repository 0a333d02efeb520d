"""Checksums of what an agent did, from which the gate tells when it left the baseline's path."""

import zlib
from array import array
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from verify.base.arrays import Array


@dataclass(slots=True)
class Trail:
    """Of the actions in the first 1, 2, 4, ... episodes of a run. No float enters, nor a block's length."""

    at_doublings: "array[int]" = field(default_factory=lambda: array("I"))
    so_far: int = 0
    episodes: int = 0

    def extend(self, actions: Array) -> None:
        """`actions` has a row for each further episode."""
        rows = actions.astype(np.uint8, order="C")  # the lowest byte tells actions apart, and is quick
        while len(rows):
            due = 2 ** len(self.at_doublings) - self.episodes
            taken, rows = rows[:due], rows[due:]
            self.so_far = zlib.crc32(taken.data, self.so_far)
            self.episodes += len(taken)
            if len(taken) == due:
                self.at_doublings.append(self.so_far)

    @property
    def sums(self) -> list[int]:
        """At each doubling, and at the end."""
        at_a_doubling = self.episodes.bit_count() == 1
        return [*self.at_doublings] if at_a_doubling else [*self.at_doublings, self.so_far]


def digests(trails: Sequence[Trail]) -> list[str]:
    """Four hexadecimal digits for each doubling, over all these runs."""
    columns = zip(*(trail.sums for trail in trails), strict=False)
    return [f"{zlib.crc32(repr(sums).encode()) % 2**16:04x}" for sums in columns]
