"""Plays an agent on an instance, and yields what happened in blocks."""
