"""The ball forms of the operations on vectors and sequences."""

from verify.claims import balls

ARITHMETIC = balls.ARITHMETIC
