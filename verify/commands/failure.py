"""What every front says of a command that did not reach its results."""

import traceback

from verify.base.errors import InputError
from verify.campaign.workers import WorkerLostError


def failure(error: BaseException) -> tuple[str, int]:
    """The message and the exit status. That is never 1, which means a violation."""
    if isinstance(error, KeyboardInterrupt):
        return "Interrupted.", 3
    if isinstance(error, WorkerLostError):
        return f"Nothing was checked: {error}.", 3
    if isinstance(error, InputError):
        return f"Error: {error}", 2
    if isinstance(error, MemoryError):
        return "Error: out of memory. Choose a smaller MDP, or fewer --jobs.", 2
    place = traceback.extract_tb(error.__traceback__)[-1]
    return (
        f"Error: unexpected {type(error).__name__} at {place.filename}, line {place.lineno}: {error}\n"
        "This is no verdict on any lemma. `verify --traceback COMMAND ...` shows how it came about.",
        2,
    )
