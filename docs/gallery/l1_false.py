from verify import Lemma, distributions, draws, frequencies, integer, l1_norm, log, real, sqrt

S, n = integer(2, 20), integer(1, 1000)
delta = real(0.01, 0.2)
p = distributions(outcome=S)
X = draws(p, episode=n)
radius = sqrt(2 * log(1 / delta) / n)
bound = Lemma("l1-radius", l1_norm(frequencies(X, p) - p) <= radius, fails_at_most=delta)
