"""How often to try a call, and how long to pause."""

import random
from collections.abc import Iterator
from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Retry:
    """Repeats a call that failed, where that is safe and could work."""

    attempts: int = 5
    """The most tries, the first included."""
    backoff: float = 0.5
    """The first pause, in seconds. Each later one doubles."""
    max_backoff: float = 60.0
    """The longest pause. An error whose `retry_after` is longer is raised at once."""

    def __post_init__(self) -> None:
        if not (self.attempts >= 1 and 0 <= self.backoff <= self.max_backoff):
            raise ValueError("Retry needs attempts >= 1, and 0 <= backoff <= max_backoff.")


def pauses(retry: Retry) -> Iterator[float]:
    """Each is shortened by up to a half, so that callers who failed together do not return so."""
    longest = retry.backoff
    for _ in range(retry.attempts - 1):
        yield random.uniform(longest / 2, longest)
        longest = min(longest * 2, retry.max_backoff)
