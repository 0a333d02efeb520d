"""The agent, runs and planted bugs of GOLF."""
