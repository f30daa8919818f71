"""Time every feature and write the manual's table: ``python -m benchmarks [AREA ...]``.

Areas that are not named keep their rows. The exit status is 1 if a target is missed.
"""

import importlib
import inspect
import os
import platform
import re
import sys
from collections.abc import Iterable
from importlib.metadata import version
from itertools import groupby
from pathlib import Path

# Before NumPy loads, so that "one thread" holds for choosery and its peers alike.
os.environ |= dict.fromkeys(["OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OMP_NUM_THREADS"], "1")

from llvmlite.binding import get_host_cpu_name

from benchmarks.harness import MISSED

PAGE = Path(__file__).parents[1] / "docs" / "benchmarks.md"
AREAS = {
    "commands": "Every command",
    "startup": "Start-up and portability",
    "stopping": "Ctrl-C",
    "limits": "Refusals past the limits",
    "design": "Design",
    "adaptive": "Adaptive design and simulation",
    "hb": "Hierarchical Bayes",
    "hb_growth": "Hierarchical Bayes with many people",
    "mixture": "Mixtures of normals",
    "likelihood": "Maximum likelihood",
    "analysis": "Prediction and reports",
    "market": "The optimiser and the simulator",
    "files": "Files",
    "survey": "Web survey",
    "learning": "Learning from experience",
    "learners": "Rival learners",
}
INTRODUCTION = """# Benchmarks

This page is written by `uv run --group test python -m benchmarks`. To run only some areas, name them:
{areas}.
Each ratio compares two timings from one run. Peers need R with bayesm, and uv to install the Python ones.
The public data sets are not shipped: see [Contributing](contributing.md).
"""


def row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def machine() -> str:
    """Stated for each area, since areas may be run apart."""
    return (
        f"Measured on {os.cpu_count()} cores ({get_host_cpu_name()}, {platform.system()}), with Python "
        f"{platform.python_version()} and numba {version('numba')}."
    )


def measure(area: str) -> str:
    module = importlib.import_module(f"benchmarks.{area}")
    lines = [inspect.getdoc(module) or "", "", machine()]
    for columns, results in groupby(module.run(), lambda result: result.COLUMNS):
        lines += ["", row(columns), row("---" for _ in columns)]
        for result in results:
            lines.append(row(result.cells))
            print(lines[-1], flush=True)
    return "\n".join(lines)


def main(asked: list[str]) -> int:
    if unknown := set(asked) - set(AREAS):
        sys.exit(f"Unknown area {unknown.pop()}. Choose from {', '.join(AREAS)}.")
    introduction = INTRODUCTION.format(areas=", ".join(f"`{area}`" for area in AREAS))
    missed = False
    for area in asked or AREAS:
        table = measure(area)
        missed |= MISSED in table
        earlier = PAGE.read_text(encoding="utf-8") if PAGE.exists() else ""
        sections = dict(re.findall(r"^## (.+?)\n\n(.*?)\n*(?=^## |\Z)", earlier, re.MULTILINE | re.DOTALL))
        sections[AREAS[area]] = table
        body = (f"\n## {title}\n\n{sections[title]}\n" for title in AREAS.values() if title in sections)
        PAGE.write_text(introduction + "".join(body), encoding="utf-8")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
