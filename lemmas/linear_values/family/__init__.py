"""The agent, runs and planted bugs of the optimistic algorithm of Chapter 3."""
