"""Whole commands are timed from start to exit, with every core. Cold means with no compiled kernels. For
other CPUs, the kernels are compiled for AVX2 alone and for the generic target, and a one-thread
hierarchical Bayes fit of the demo's simulated answers is timed, after compiling, beside the same fit
compiled for this CPU.
"""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import choosery
from benchmarks.harness import Result, command, program

_TARGETS = {
    "AVX2 alone": {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": ""},
    "a generic CPU": {"NUMBA_CPU_NAME": "generic"},
}
_FIT = """
import sys, choosery
study = choosery.load_study(sys.argv[1])
choosery.fit(study, sys.argv[2], threads=1)
fit = choosery.fit(study, sys.argv[2], threads=1)
print([fit.seconds / fit.statistics["sweeps"], *fit.parameters[["estimate", "se"]].to_numpy().T.tolist()])
"""


def run() -> Iterator[Result]:
    helps = sorted((command("--help") for _ in range(5)), key=lambda done: done.seconds)
    yield Result("`--help`", "command", helps[2].seconds, "s", at_most=0.3, megabytes=helps[2].megabytes)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        cold = command("demo", "--out", folder, cold=True)
        yield Result("Demo, cold", "command", cold.seconds, "s", at_most=90, megabytes=cold.megabytes)
        first = choosery.load(folder / "fit.nc").parameters
        command("demo", "--out", folder)
        warm = command("demo", "--out", folder)
        yield Result("Demo, warm", "command", warm.seconds, "s", at_most=15, megabytes=warm.megabytes)
        differing = (choosery.load(folder / "fit.nc").parameters != first)["estimate"].sum()
        yield Result("… estimates that differ from the cold run's", "command", differing, "", at_most=0)

        fit = (sys.executable, "-c", _FIT, folder / "study.toml", folder / "choices.csv")
        native, means, errors = program(*fit).json
        for target, environment in _TARGETS.items():
            seconds, found, _ = program(*fit, CHOOSERY_CACHE=str(folder / "kernels"), **environment).json
            yield Result(f"Time a draw, compiled for {target}", "library", seconds / native, "× this CPU's")
            gap = max(abs(a - b) / error for a, b, error in zip(found, means, errors, strict=True))
            yield Result("… the largest change in an estimate", "library", gap, "SE", at_most=0.25)
