"""Q-learning with the Hoeffding bonus: Jin, Allen-Zhu, Bubeck and Jordan, "Is Q-learning Provably Efficient?"

The paper leaves its constants unnamed. Those here are derived in docs/catalogue/q-learning.md.
"""

from verify import Runs

TITLE = "Q-learning"
PAPER = "Jin et al. 2018"
runs = Runs("q-learning")
