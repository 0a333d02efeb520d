"""The agent, runs and planted bugs of UCB."""
