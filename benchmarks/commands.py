"""Each command is timed as a whole process, once, on every core. The inputs are generated, and nothing was
tuned to them: simulated people answer 9 tasks of a study of home heating (`benchmarks/heating.toml`), and
simulated players have 50 trials in each of 4 market entry games. `serve` runs from its start, through all its
people answering one after another, to Ctrl-C. `demo` is under start-up.

Small is a fifth of the usual size. Cold is the usual size with no compiled kernels, and Kernels counts those
that it compiles. Growth is ten times the size over the usual one, in time or memory, whichever grows more;
its target is ≤ 12. Memory adds up a command's processes. † marks a result that did not converge.
"""

import asyncio
import random
import re
import signal
import sys
import tempfile
from collections.abc import Iterator
from contextlib import chdir
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from shutil import copytree, rmtree
from typing import ClassVar

import psutil

from benchmarks.command_cases import CASES, SCALES, Case, uncovered, write_inputs
from benchmarks.compiling import Spy
from benchmarks.harness import MISSED, Finished, Result, program
from validation.survey_rig import Visitor, free_port, wait_until_healthy

MOST_GROWTH = 12
_LIBRARIES = "import numba, numpy, pandas, pydantic, scipy.special; numba.njit(lambda: 0)()"


@dataclass(frozen=True)
class Costs:
    COLUMNS: ClassVar = (
        "Command",
        "Usual size",
        "Small, s",
        "Usual, s",
        "Ten times, s",
        "Growth",
        "Cold, s",
        "Kernels",
        "Peak MB: usual, ten times, cold",
    )

    case: Case
    cold: Finished
    warm: dict[float, Finished]
    """By scale."""
    cold_spy: Spy
    warm_spy: Spy

    @property
    def cells(self) -> tuple[str, ...]:
        command, comma, description = self.case.name.partition(",")
        usual, large, most = self.warm[1], self.warm.get(10), self.case.at_most
        growth = large and max(large.seconds / usual.seconds, large.megabytes / usual.megabytes)
        return (
            f"`{command}`{comma}{description}",
            f"{self.case.size(1):,} {self.case.grows}" if large else "",
            _seconds(self.warm.get(SCALES[0])),
            _seconds(usual) + (f" (≤ {most}){MISSED * (usual.seconds > most)}" if most else ""),
            _seconds(large),
            f"{growth:.1f} ×{MISSED * (growth > MOST_GROWTH)}" if large else "",
            _seconds(self.cold),
            str(len(self.cold_spy.compiled)),
            " / ".join(f"{done.megabytes:,.0f}" if done else "–" for done in (usual, large, self.cold)),
        )


def _seconds(done: Finished | None) -> str:
    return f"{done.seconds:.1f}{'†' * (done.status == 3)}" if done else ""


def run() -> Iterator[Costs | Result]:
    if missing := uncovered():
        raise AssertionError(f"No case in benchmarks/command_cases.py times {', '.join(sorted(missing))}.")
    with tempfile.TemporaryDirectory() as name:
        for scale in SCALES:
            write_inputs(Path(name, str(scale)), scale)
        measured = []
        for case in CASES:
            measured.append(_measure(case, Path(name)))
            yield measured[-1]
        yield from _needless(measured)
    bare = min((program(sys.executable, "-c", _LIBRARIES) for _ in range(3)), key=lambda done: done.seconds)
    yield Result(
        "Baseline: import the libraries and run an empty kernel",
        "library",
        bare.seconds,
        "s",
        megabytes=bare.megabytes,
    )


def _measure(case: Case, root: Path) -> Costs:
    """The cold run fills the cache that the warm ones use."""
    own = Path(tempfile.mkdtemp(dir=root))
    cold_spy, warm_spy = Spy(own / "cold.log"), Spy(own / "warm.log")
    run_once = partial(_run_once, case, CHOOSERY_CACHE=str(own / "kernels"))
    # In a copy, since some commands would resume from the files of an earlier run.
    cold = run_once(1, copytree(root / "1", own / "copy"), **cold_spy.environment)
    rmtree(own / "copy")
    warm = {
        scale: run_once(scale, root / str(scale), **warm_spy.environment)
        for scale in (SCALES if case.grows else [1])
    }
    return Costs(case, cold, warm, cold_spy, warm_spy)


def _run_once(case: Case, scale: float, folder: Path, **environment: str) -> Finished:
    words = case.words(scale)
    with chdir(folder):
        started = partial(program, sys.executable, "-m", "choosery", *words, **environment)
        if words[0] != "serve":
            return started()
        port = free_port()
        return started("--port", port, stop=partial(_field, port, case.size(scale)))


def _field(port: int, people: int, server: psutil.Popen) -> None:
    """Simulated people answer at random, one after another and without pause. Then Ctrl-C."""
    rng = random.Random(0)

    async def answer() -> None:
        for _ in range(people):
            visitor = Visitor(port)
            screen = await visitor.get("/")
            while screen.action:
                options = re.findall(r'type="radio" name="([^"]*)" value="([^"]*)"', screen.text)
                await visitor.post(screen, **dict(rng.sample(options, len(options))))
                screen = await visitor.get(screen.action)
            visitor.close()

    try:
        wait_until_healthy(port, server.is_running)
        asyncio.run(answer())
    finally:
        server.send_signal(signal.SIGINT)


def _needless(measured: list[Costs]) -> Iterator[Result]:
    for what, kernels in {
        "Kernels compiled but not used": lambda costs: costs.cold_spy.unused,
        "Kernels compiled for two signatures": lambda costs: costs.cold_spy.repeated,
        "Kernels compiled in a warm run": lambda costs: costs.warm_spy.compiled,
    }.items():
        found = [f"`{costs.case.name}`: `{name}`" for costs in measured for name in sorted(kernels(costs))]
        yield Result(what, "command", len(found), "", at_most=0, peer="; ".join(found))
