"""Turns a selection of lemmas and settings into cases, runs them and merges what they showed."""
