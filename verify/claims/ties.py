"""Conditions, floors and ceilings in which sides that agree to within rounding count as equal.

In floats, the gap of an optimal policy may be 4e-16, and 7 / 10 - 0.5 is below 0.2. A step function would
turn such an error into a whole unit, so it is evaluated with a little room on the side of the tie.
"""

from copy import copy

from verify.claims import terms
from verify.claims.functions import ceil, floor
from verify.claims.rounding import RTOL, Rounding, finite, numeric_operands
from verify.claims.terms import Term, in_order

_SHARE = 1 / 64  # of a check's tolerance in float64, since too much room would hide a real difference


class Ties:
    """Call it on a term, for the form of it that is evaluated."""

    def __init__(self, rounding: Rounding):
        self._rounding = rounding
        self._rtol = RTOL * _SHARE if rounding.rtol == RTOL else rounding.rtol
        self._forms: dict[Term, Term] = {}

    def __call__(self, top: Term) -> Term:
        for x in in_order(top, numeric_operands, self._forms):
            args = tuple(self._forms.get(arg, arg) for arg in x.args)
            form = x
            if any(new is not old for new, old in zip(args, x.args, strict=True)):
                form = copy(x)
                form.args = args
            self._forms[x] = self._with_room(form)
        return self._forms[top]

    def _with_room(self, x: Term) -> Term:
        if x.op not in _STEPS or all(self._rounding[arg].whole for arg in x.args):
            return x
        a, b = x.args[0], x.args[-1]
        # Near a tie either side gives the size of both, and the one with fewer axes costs less.
        size = abs(min(b, a, key=lambda side: ("episode" in side.axes, len(side.axes))))
        for arg in x.args:
            if (hidden := self._rounding[arg].hidden) is not None:
                size = size + hidden
        room = self._rtol * finite(size)
        if x.op in (terms.FLOOR, terms.CEIL):
            return floor(a + room) if x.op is terms.FLOOR else ceil(a - room)
        if x.op in (terms.LE, terms.LT):
            return a <= b + room if x.op is terms.LE else a < b - room
        equal = (abs(a - b) <= room) | (a == b)
        return equal if x.op is terms.EQ else ~equal


_STEPS = (terms.LE, terms.LT, terms.EQ, terms.NE, terms.FLOOR, terms.CEIL)
