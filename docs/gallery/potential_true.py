from verify import Lemma, integer, leverage, log, real, sum_over, vectors

d, K = integer(1, 6), integer(1, 50)
lam = real(0.01, 100)
x = vectors(episode=K, dim=d)
bound = Lemma("potential", sum_over(leverage(x, lam)) <= 2 * d * log(1 + K / lam), assumes=lam >= 0.398)
