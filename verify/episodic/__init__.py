"""The MDP, what an agent is told and answers, families of agents, and the rollout."""
