"""Ctrl-C while kernels compile. The compiler holds up the signal for many seconds, and may swallow it."""

import os
import signal
import socket
import sys
import threading
import traceback
from typing import Any, NoReturn

INTERRUPTED = 130

_leaving = threading.Lock()


def stop_compiling_on_ctrl_c() -> None:
    """Leave at once if Ctrl-C finds the compiler at work. Otherwise the command stops in its own way."""
    heard, told = socket.socketpair()
    told.setblocking(False)
    signal.set_wakeup_fd(told.fileno(), warn_on_full_buffer=False)
    # The thread is handed both ends, to keep them open.
    threading.Thread(target=_watch, args=(heard, told), daemon=True).start()
    sys.unraisablehook = _on_swallowed


def _watch(heard: socket.socket, _: socket.socket) -> None:
    while numbers := heard.recv(1):
        if numbers[0] == signal.SIGINT and _is_compiling():
            _leave()


def _on_swallowed(swallowed: Any) -> None:
    """Python prints and drops an interrupt that lands in one of the compiler's callbacks."""
    if swallowed.exc_type is KeyboardInterrupt:
        _leave()
    sys.__unraisablehook__(swallowed)


def _leave() -> NoReturn:
    with _leaving:
        cursor = "\x1b[?25h\n" if sys.stderr.isatty() else ""  # A progress bar hides it.
        sys.stderr.write(f"{cursor}Stopped.\n")
        sys.stderr.flush()
        os._exit(INTERRUPTED)


def _is_compiling() -> bool:
    frames = (frame for top in sys._current_frames().values() for frame, _ in traceback.walk_stack(top))
    return any(frame.f_globals.get("__name__") == "numba.core.dispatcher" for frame in frames)
