"""The errors that the fronts show as one message, with exit status 2."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Something that the user supplied cannot be used. The message names the cause and the cure."""


class AgentError(InputError):
    """The agent under test raised, or broke its protocol."""


def nearest(name: str, known: Iterable[str]) -> str:
    """A sentence that suggests the known names closest to `name`, with a leading space, or nothing."""
    close = get_close_matches(name, list(known), n=3, cutoff=0.5)
    return f" Did you mean {' or '.join(map(repr, close))}?" if close else ""
