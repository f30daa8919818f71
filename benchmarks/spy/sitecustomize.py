"""Log what numba compiles and what Python calls, in every process that has this folder on its path."""

import json
import os
import sys
import traceback
from pathlib import Path
from typing import Any


def _log(event: str, dispatcher: Any, signature: object = "") -> None:
    function = dispatcher.py_func
    if not function.__module__.startswith("numba"):
        entry = [event, os.getpid(), f"{function.__module__}.{function.__qualname__}", str(signature)]
        with Path(os.environ["CHOOSERY_SPY"]).open("a", encoding="utf-8") as log:
            log.write(json.dumps(entry) + "\n")


def _warming_up() -> bool:
    """A call that only warms a kernel up is no use of it."""
    return any(frame.f_code.co_name == "warm_up" for frame, _ in traceback.walk_stack(sys._getframe()))


def _watch() -> None:
    from numba.core import event, registry

    call, called = registry.CPUDispatcher.__call__, set()

    class Compiles(event.Listener):
        depth = 0  # numba compiles on one thread at a time.

        def on_start(self, heard: event.Event) -> None:
            _log("helper" if self.depth else "kernel", heard.data["dispatcher"], heard.data["args"])
            self.depth += 1

        def on_end(self, heard: event.Event) -> None:
            self.depth -= 1

    def logged_call(self: Any, *arguments: Any, **named: Any) -> Any:
        if self not in called and not _warming_up():
            called.add(self)
            _log("call", self)
        return call(self, *arguments, **named)

    event.register("numba:compile", Compiles())
    registry.CPUDispatcher.__call__ = logged_call


class _WaitForNumba:
    """Importing numba here would slow the commands that do without it."""

    waiting = True

    @classmethod
    def find_spec(cls, *_: object) -> None:
        if hasattr(sys.modules.get("numba.core.registry"), "CPUDispatcher") and cls.waiting:
            cls.waiting = False
            _watch()


sys.meta_path.insert(0, _WaitForNumba)
