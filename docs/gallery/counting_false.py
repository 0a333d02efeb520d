from verify import Lemma, integer, repeats, sqrt, sum_over

cells, K = integer(1, 12), integer(1, 200)
visits = integer(1, cells, episode=K)
bound = Lemma("counting", sum_over(1 / sqrt(repeats(visits) + 1)) <= sqrt(cells * K))
