"""Ctrl-C. The command gets a moment to unwind; a watching thread ends it if native code holds it up."""

import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

from choosery.runtime.writing import discard_drafts

INTERRUPTED = 130
_SECONDS_TO_UNWIND = 0.4

_pressed = threading.Event()
_speaking = threading.Lock()


@contextmanager
def stopping_on_ctrl_c() -> Iterator[None]:
    """Take charge of Ctrl-C for the rest of the process."""
    _listen(_interrupt)
    heard, told = socket.socketpair()
    told.setblocking(False)
    signal.set_wakeup_fd(told.fileno(), warn_on_full_buffer=False)
    # The thread is handed both ends, to keep them open.
    threading.Thread(target=_watch, args=(heard, told), daemon=True).start()
    sys.unraisablehook = _on_swallowed
    try:
        yield
    finally:
        # Whatever was raised: libraries turn an interrupt into errors of their own.
        if _pressed.is_set():
            _say_stopped()
            # If the interrupt passed through an exec, as in numba, Python counts it as unhandled and would
            # die by the signal. Only another exec clears that mark.
            exec("")
            sys.exit(INTERRUPTED)


@contextmanager
def on_ctrl_c(ask_to_finish: Callable[[], None]) -> Iterator[None]:
    """For work that has something to save: Ctrl-C only calls this, and sets no deadline."""
    usual = _listen(lambda *_: ask_to_finish())
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, usual)


def _listen(handler: Callable[..., None]) -> Any:
    """Returns the earlier handler. A job that a shell started in the background stays deaf."""
    deaf = signal.getsignal(signal.SIGINT) is signal.SIG_IGN
    return signal.signal(signal.SIGINT, signal.SIG_IGN if deaf else handler)


def _interrupt(*_: object) -> None:
    # Only once, since a second would break into the clearing up.
    if not _pressed.is_set():
        _pressed.set()
        raise KeyboardInterrupt


def _watch(heard: socket.socket, _: socket.socket) -> None:
    while numbers := heard.recv(1):
        # Another handler, such as the web server's, stops in its own way.
        if numbers[0] == signal.SIGINT and signal.getsignal(signal.SIGINT) is _interrupt:
            time.sleep(_SECONDS_TO_UNWIND)
            _leave()


def _on_swallowed(swallowed: Any) -> None:
    """Python prints and drops an interrupt that lands in a callback, and the work would go on."""
    if swallowed.exc_type is KeyboardInterrupt:
        _leave()
    if not _pressed.is_set():
        sys.__unraisablehook__(swallowed)


def _leave() -> NoReturn:
    from multiprocessing import active_children

    for worker in active_children():
        worker.terminate()
    discard_drafts()
    _say_stopped()
    os._exit(INTERRUPTED)


def _say_stopped() -> None:
    # The lock is never released, so only the first thread to come here speaks.
    if _speaking.acquire(blocking=False):
        cursor = "\x1b[?25h\n" if sys.stderr.isatty() else ""  # A progress bar hides it.
        os.write(2, f"{cursor}Stopped.\n".encode())
