"""What the searches for one design share, and how they are stopped."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from choosery.runtime.threads import Mapper

_SECONDS_TO_TIDY = 0.3


@dataclass
class Stop:
    """Whether to stop early: at a time limit, or after Ctrl-C."""

    deadline: float = math.inf
    interrupted: bool = False
    early: bool = False
    """Whether any work was cut short."""
    _tidy_until: float = math.inf

    def __call__(self) -> bool:
        if time.monotonic() > self.deadline:
            self.early = True
        return self.early

    def interrupt(self) -> None:
        self.interrupted = self.early = True
        self._tidy_until = min(self._tidy_until, time.monotonic() + _SECONDS_TO_TIDY)

    def overdue(self) -> bool:
        """Whether Ctrl-C was so long ago that even spreading the levels evenly must be left."""
        return time.monotonic() > self._tidy_until

    @contextmanager
    def on_interrupt(self) -> Iterator[None]:
        """Turn Ctrl-C into a request to stop."""
        try:
            yield
        except KeyboardInterrupt:
            self.interrupt()


@dataclass(frozen=True)
class SearchRun:
    seed: int
    effort: float
    run: Mapper
    advance: Callable[..., None]
    stop: Stop = field(default_factory=Stop)
