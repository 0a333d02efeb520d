"""An agent that owes only optimism runs on the instances of UCBVI, which is one such agent."""

from verify.campaign.suites.ucbvi import SUITE

__all__ = ["SUITE"]
