from verify import Lemma, flips, integer, log, real, running_mean, sqrt, stopping_time

T, p = integer(1, 1000), real(0, 1)
delta = real(0.01, 0.2)
X = flips(p, episode=T)
N = stopping_time(T)
radius = sqrt(log(2 / delta) / (2 * N))
bound = Lemma("stopped-hoeffding", abs(running_mean(X) - p) <= radius, fails_at_most=delta)
