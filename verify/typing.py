"""Names for the annotations of a paper's own functions."""

from verify.base.arrays import Array, Bools, Floats, Ints
from verify.claims.inputs import Point
from verify.claims.quantity import Quantity
from verify.claims.terms import Operand, Term

__all__ = ["Array", "Bools", "Floats", "Ints", "Operand", "Point", "Quantity", "Term"]
