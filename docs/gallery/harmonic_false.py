from verify import Lemma, index, integer, log, sum_over

t = integer(1, 1000)
i = index(t)
bound = Lemma("harmonic-sum", sum_over(1 / i) <= log(t))
