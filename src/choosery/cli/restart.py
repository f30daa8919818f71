"""Starting a long-lived command afresh, to be rid of the memory that compiling its kernels took."""

import os
import sys
from collections.abc import Callable

_RESTARTED = "CHOOSERY_RESTARTED"
_permitted = False


def permit_restart() -> None:
    """For a process that is the command and nothing else. Windows cannot replace a process in place."""
    global _permitted
    _permitted = os.name == "posix" and not os.environ.pop(_RESTARTED, None)


def restart_if_compiled(close: Callable[[], None], *inputs: os.PathLike | None) -> None:
    """Run the same command again in this process, once, if its ``inputs`` can be read again."""
    from choosery.kernels.compile import newly_cached

    if _permitted and newly_cached and all(map(os.path.isfile, filter(None, inputs))):
        close()
        os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], os.environ | {_RESTARTED: "1"})
