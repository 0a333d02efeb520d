from verify import Lemma, real

x = real(0, 2)
square = Lemma("square", x**2 <= x)
