"""How much a search may spend, and the phases into which it cuts that."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager


class _SpentError(Exception):
    def __init__(self, limit: float):
        self.limit = limit


class Budget:
    """It is used up by the evaluations or by the seconds, whichever go first. `show` gets the share used."""

    def __init__(self, evaluations: int, seconds: float, show: Callable[[float], None] = lambda used: None):
        self.evaluations, self.seconds, self.show = evaluations, seconds, show
        self.spent, self._started = 0, time.monotonic()
        self._limits: list[float] = []

    @property
    def used(self) -> float:
        return max(self.spent / self.evaluations, (time.monotonic() - self._started) / self.seconds)

    def tick(self) -> None:
        """Count one evaluation, and leave the outermost phase whose share is used up."""
        self.spent += 1
        self.show(min(used := self.used, 1))
        if (limit := next((x for x in self._limits if used >= x), None)) is not None:
            raise _SpentError(limit)

    @contextmanager
    def phase(self, share: float) -> Iterator[None]:
        """The body is left once it has used this share of the budget."""
        self._limits.append(limit := self.used + share)
        try:
            yield
        except _SpentError as spent:
            if spent.limit != limit:
                raise
        finally:
            self._limits.pop()
