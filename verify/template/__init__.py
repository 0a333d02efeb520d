"""my-paper: value iteration with a bonus from the l1 deviation of the empirical model.

agent.py has the algorithm and a planted bug, family.py declares them, and proof.py states the lemmas.
"""
