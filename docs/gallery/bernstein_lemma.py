"""The variance in the bonus is at most that of a coin that pays the remaining horizon (Popoviciu)."""

from verify import Lemma, Runs, extra
from verify.quantities import H, h

variance = extra("variance", r"\hat{\sigma}^2")
remaining = H - h - 1
bound = Lemma("variance-bound", variance <= remaining**2 / 4, over=Runs("bernstein"), where=remaining >= 1)
