"""Many pieces of work side by side, with progress, which all stop soon after Ctrl-C."""

import threading
from collections.abc import Callable, Sequence
from typing import TypeVar

from choosery.runtime.progress import progress
from choosery.runtime.threads import thread_pool

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

_this_thread = threading.local()


def each(
    work: Callable[[Item], Outcome], items: Sequence[Item], description: str, threads: int | None
) -> list[Outcome]:
    """The results in order. Work that can take long calls `checkpoint` between its steps."""
    outer: tuple[threading.Event, ...] = getattr(_this_thread, "stops", ())
    stop = threading.Event()

    def run_one(item: Item) -> Outcome:
        _this_thread.stops = (*outer, stop)
        checkpoint()
        outcome = work(item)
        advance()
        return outcome

    with progress(description, len(items)) as advance, thread_pool(threads) as run:
        try:
            return run(run_one, items)
        finally:
            stop.set()
            _this_thread.stops = outer


def checkpoint() -> None:
    if any(stop.is_set() for stop in getattr(_this_thread, "stops", ())):
        raise KeyboardInterrupt
