"""Finds lemmas, agents and families, in the catalogue and in users' files."""
