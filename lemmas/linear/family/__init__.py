"""The agent, runs and planted bugs of Lin-UCBVI."""
