"""Attacks a lemma: finds a counterexample, or else the tightest instance and the best constant."""
