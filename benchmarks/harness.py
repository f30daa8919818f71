"""What every benchmark shares. Each area's module has ``run()``, which yields `Result` rows."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import psutil

REFERENCE = Path(os.environ.get("CHOOSERY_REFERENCE", Path(__file__).parents[2] / "shared"))
"""Public data sets in ``data/``, and their study files in ``studies/``."""
PEERS = Path(os.environ.get("CHOOSERY_PEERS", Path(__file__).parents[1] / ".cache" / "peers"))
"""Where the Python peers' own environment is made."""

# Commands are timed as installed, with bytecode.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


MISSED = " **missed**"


def figure(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.4g}" if abs(value) < 1 else f"{value:.3g}"


@dataclass(frozen=True)
class Result:
    COLUMNS: ClassVar = "What", "Through", "Measured", "Target", "Beside", "Peak memory"

    what: str
    """The feature and its input, such as "Hierarchical Bayes, camera"."""
    interface: str
    """library, command or web."""
    value: float
    unit: str
    at_most: float | None = None
    at_least: float | None = None
    peer: str = ""
    """The peer or baseline, and its figure from the same run."""
    megabytes: float | None = None

    @property
    def met(self) -> bool:
        too_high = self.at_most is not None and not self.value <= self.at_most
        return not too_high and (self.at_least is None or self.value >= self.at_least)

    @property
    def cells(self) -> tuple[str, ...]:
        bounds = {"≤": self.at_most, "≥": self.at_least}
        target = ", ".join(f"{sign} {figure(bound)}" for sign, bound in bounds.items() if bound is not None)
        return (
            self.what,
            self.interface,
            f"{figure(self.value)} {self.unit}",
            target + ("" if self.met else MISSED),
            self.peer,
            f"{self.megabytes:,.0f} MB" if self.megabytes else "",
        )


@dataclass(frozen=True)
class Finished:
    seconds: float
    megabytes: float
    status: int
    out: str

    @property
    def json(self) -> Any:
        return json.loads(self.out)


def timed(work: Callable[[], Any], repeats: int = 1) -> tuple[float, Any]:
    """The median wall time of ``work``, and its last result. Warm it up first."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
    return sorted(seconds)[repeats // 2], result


def program(
    *arguments: object, stop: Callable[[psutil.Popen], None] | None = None, **environment: str
) -> Finished:
    """Run a whole process, watching its peak resident memory. Exit status 3 is left to the caller.

    ``stop`` runs beside a process that does not end by itself, and ends it by Ctrl-C.
    """
    with tempfile.TemporaryFile("w+") as out, ThreadPoolExecutor(1) as aside:
        start = time.perf_counter()
        process = psutil.Popen([str(a) for a in arguments], stdout=out, env=os.environ | environment)
        stopping = aside.submit(stop, process) if stop else None
        peak = _peak_memory(process)
        seconds = time.perf_counter() - start
        if stopping:
            stopping.result()
        if process.returncode not in ((0, 130) if stop else (0, 3)):
            raise subprocess.CalledProcessError(process.returncode, process.args)
        out.seek(0)
        return Finished(seconds, peak / 2**20, process.returncode, out.read())


def _peak_memory(process: psutil.Popen) -> int:
    """Wait for the process. Its workers count too."""
    peak, looks, workers = 0, 0, []
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            # Finding the workers costs far more than reading their memory.
            if (looks := looks + 1) % 50 == 0:
                workers = process.children(recursive=True)
            peak = max(peak, sum(each.memory_info().rss for each in (process, *workers)))
        time.sleep(0.005)
    return peak


def command(*arguments: object, cold: bool = False) -> Finished:
    """Run ``choosery``; if ``cold``, with no compiled kernels."""
    with tempfile.TemporaryDirectory() as empty:
        return program(
            sys.executable, "-m", "choosery", *arguments, **({"CHOOSERY_CACHE": empty} if cold else {})
        )


def peer_python(name: str, *packages: str) -> Path:
    """The interpreter of an environment with these packages, kept apart because peers pin old libraries."""
    python = PEERS / name / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    if not python.exists():
        subprocess.run(["uv", "venv", "--quiet", "--python", sys.executable, PEERS / name], check=True)
    subprocess.run(["uv", "pip", "install", "--quiet", "--python", python, *packages], check=True)
    return python
