"""One way to run serial, GIL-free kernels side by side."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from choosery.errors import check_count

MOST_THREADS = 1024

Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], list[Any]]


def thread_count(threads: int | None) -> int:
    """The number of threads to use: all that this process may run on, unless told."""
    if threads is None:
        from joblib import cpu_count

        return cpu_count()
    check_count("threads", threads, 1, MOST_THREADS)
    return threads


@contextmanager
def thread_pool(threads: int | None) -> Iterator[Mapper]:
    """Yield ``run(function, items)``, which returns the results in order.

    Keep each item under about half a second: Ctrl-C waits for the running ones and drops the rest.
    """
    count = thread_count(threads)
    if count == 1:
        yield lambda function, items: [function(item) for item in items]
        return
    pool = ThreadPoolExecutor(count)
    try:
        yield lambda function, items: list(pool.map(function, items))
    finally:
        pool.shutdown(cancel_futures=True)
