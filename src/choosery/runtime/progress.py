"""Progress bars on standard error, shown only to a person at a terminal."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_showing = threading.Lock()


@contextmanager
def progress(description: str, total: float | None = None) -> Iterator[Callable[..., None]]:
    """Yield ``advance(steps=1, note="")``. Work nested inside other work shows no bar of its own."""
    if not (sys.stderr and sys.stderr.isatty() and _showing.acquire(blocking=False)):
        yield lambda steps=1, note="": None
        return

    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    text, remark = (
        TextColumn(field, markup=False) for field in ("{task.description}", "{task.fields[note]}")
    )
    try:
        with Progress(
            text, BarColumn(), TimeElapsedColumn(), remark, console=Console(stderr=True), transient=True
        ) as bar:
            task = bar.add_task(description, total=total, note="")
            yield lambda steps=1, note="": bar.update(task, advance=steps, note=note)
    finally:
        _showing.release()
