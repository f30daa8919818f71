"""The commands that can run long get Ctrl-C, sent to the whole process group as a terminal sends it;
`convert` stands for those that only read and write tables. The time runs until the last process has ended,
and each row gives the worst. The tables that are read and written have a million rows, or a quarter of that
when read from Excel. A stop is faulty unless it has the documented exit status and message, shows no
traceback or warning, leaves the earlier output as it was, and leaves no temporary file. `design` must instead
write a design that `evaluate` accepts, and `serve` must keep every answer that it acknowledged. One traceback
is let pass: Python's own, from a worker process that is still starting. This area needs POSIX signals.
"""

import asyncio
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import chdir, suppress
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd
import psutil

from benchmarks.harness import Result, command
from validation.survey_rig import Visitor, free_port, wait_until_healthy

Moment = Callable[[psutil.Popen], None]
"""Returns when it is time for Ctrl-C."""

_EARLIER = b"earlier"
_PATIENCE = 30

_PREPARATION = (
    "demo --out .",
    "simulate study.toml --design design.csv --people 24000 --out big.csv",
    "simulate study.toml --design design.csv --people 6000 --out medium.csv",
    "convert study.toml big.csv --out big.dta",
    "convert study.toml big.csv --out big.sav",
    "convert study.toml medium.csv --out medium.xlsx",
    "fit study.toml medium.csv --method classes --classes 2 --starts 1 --out medium.nc",
    "learn problems games --out games.csv",
    "learn play games.csv --people 1200 --explore-a 0.66 --out trials.csv",
)
_LEARN = "--explore-a 0.66"
_WORK = (
    "demo --out out",
    "evaluate wide.toml wide.csv --report out/a.html",
    "power study.toml --design design.csv --simulate 100 --out out/a.html",
    "simulate adaptive.toml --people 20000 --out out/a.csv",
    "questionnaire study.toml design.csv --people 100000 --out out/a.html",
    "fit study.toml medium.csv --out out/a.nc",
    "fit study.toml medium.csv --method mixed --out out/a.nc",
    "fit study.toml medium.csv --method classes --out out/a.nc",
    "test complexity study.toml medium.csv",
    "test models study.toml choices.csv --hold-out people",
    "test spread study.toml choices.csv price",
    "test classes study.toml choices.csv",
    "predict fit.nc scenarios.csv --out out/a.csv",
    "report medium.nc --out out/a.html",
    f"learn fit trials.csv {_LEARN} --out out/a.csv",
    f"learn joint trials.csv {_LEARN} --out out/a.csv",
    f"learn predict trials.csv games.csv {_LEARN} --out out/a.csv",
    f"learn report trials.csv {_LEARN} --out out/a.html",
    f"learn compare trials.csv {_LEARN} --out out/a.csv",
    f"learn groups trials.csv {_LEARN}",
    "learn recover games.csv --repeats 1000",
    "learn play games.csv --people 20000 --out out/a.csv",
    "learn simulate games.csv --groups 10000000 --out out/a.csv",
    "learn calibrate games.csv trials.csv --groups 20000 --out out/a.csv",
    "reproduce traits --out out",
)
_COMPARE = "compare study.toml --strategies design.csv --threads 2 --replications 1000 --out out"


def after(seconds: float, ready: Callable[[psutil.Popen], object] = bool) -> Moment:
    """So long after ``ready`` first holds."""

    def wait(process: psutil.Popen) -> None:
        end = time.monotonic() + _PATIENCE
        while process.poll() is None and time.monotonic() < end and not ready(process):
            time.sleep(0.005)
        time.sleep(seconds)

    return wait


def _reading(process: psutil.Popen) -> bool:
    return any(Path(file.path).stem in ("big", "medium") for file in process.open_files())


def _writing(_: psutil.Popen) -> bool:
    return any(Path("out").glob(".*"))


def _has_workers(process: psutil.Popen) -> bool:
    return any("LokyProcess" in " ".join(child.cmdline()) for child in process.children())


@dataclass(frozen=True)
class Case:
    arguments: str
    moment: Moment
    cold: bool = False
    status: int = 130
    quiet: bool = True
    kept: Callable[[], bool] | None = None
    """Whether the work so far was saved, for a command that must save it."""
    sooner: Moment | None = None
    """For a second try, if the command had finished by the first moment."""


def _design(study: str, seconds: float) -> Case:
    def kept() -> bool:
        return not command("evaluate", study, "out/a.csv", "--json").json["problems"]

    return Case(f"design {study} --effort 1000 --out out/a.csv", after(seconds), status=0, kept=kept)


def _serve(workers: int) -> Case:
    """Ctrl-C comes while twenty people are answering."""
    port, acknowledged = free_port(), []
    database = f"--database out/survey-{workers}.sqlite"

    async def answer(process: psutil.Popen) -> None:
        with suppress(OSError, RuntimeError, EOFError):
            while process.poll() is None:
                visitor = Visitor(port)
                screen = await visitor.get("/")
                while screen.action:
                    await visitor.post(screen, choice=1)
                    acknowledged.extend([screen.task] * bool(screen.task))
                    screen = await visitor.get(screen.action)
                visitor.close()

    def moment(process: psutil.Popen) -> None:
        async def population() -> None:
            await asyncio.gather(*(answer(process) for _ in range(20)))

        wait_until_healthy(port, lambda: process.poll() is None)
        threading.Thread(target=asyncio.run, args=(population(),), daemon=True).start()
        time.sleep(1.5)

    def kept() -> bool:
        command(*f"export study.toml {database} --out out/export.csv".split())
        return 0 < len(acknowledged) <= pd.read_csv("out/export.csv")["chosen"].sum()

    arguments = f"serve study.toml --design design.csv --port {port} --workers {workers} {database}"
    return Case(arguments, moment, status=130 if workers == 1 else 0, kept=kept)


def _cases() -> dict[str, list[Case]]:
    convert = "convert study.toml {} --out out/a.{}".format
    return {
        "importing": [
            Case(arguments, after(seconds))
            for arguments in ("fit study.toml medium.csv --out out/a.nc", "serve study.toml --port 0")
            for seconds in (0.15, 0.3, 0.45, 0.6)
        ],
        "compiling": [
            Case(arguments, after(3), cold=True)
            for arguments in (
                "design study.toml --out out/a.csv",
                "fit study.toml choices.csv --out out/a.nc",
                f"learn fit trials.csv {_LEARN} --out out/a.csv",
            )
        ],
        "reading": [
            Case(convert(name, "csv"), after(0.3, _reading))
            for name in ("big.csv", "big.dta", "big.sav", "medium.xlsx")
        ],
        "working": [Case(arguments, after(2), sooner=after(1)) for arguments in _WORK],
        "writing": [
            Case(convert("big.csv", kind), after(0.3, _writing)) for kind in ("csv", "dta", "sav", "xlsx")
        ],
        "searching for a design": [_design("study.toml", 2.5), _design("wide.toml", 4)],
        "running worker processes": [
            Case(_COMPARE, after(0.05, _has_workers), quiet=False),
            Case(_COMPARE, after(3, _has_workers)),
            Case("reproduce complexity --quick --threads 2 --out out", after(2, _has_workers)),
        ],
        "serving": [
            _serve(1),
            _serve(2),
            Case(
                "serve study.toml --design design.csv --port 0 --workers 2",
                after(1, psutil.Popen.children),
                status=0,
            ),
        ],
    }


def run() -> Iterator[Result]:
    if os.name != "posix":
        print("Skipped: Ctrl-C is sent to a process group, which needs POSIX.", file=sys.stderr)
        return
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job would inherit deafness.
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        _prepare()
        faulty = count = 0
        for moment, cases in _cases().items():
            stops = [_stop(case) for case in cases]
            faulty, count = faulty + sum(bool(faults) for _, faults in stops), count + len(stops)
            worst = max(seconds for seconds, _ in stops)
            yield Result(f"Ctrl-C while {moment}, worst of {len(stops)}", "command", worst, "s", at_most=1)
        yield Result(f"Faulty stops, of {count}", "command", faulty, "stops", at_most=0)


def _prepare() -> None:
    for arguments in _PREPARATION:
        command(*arguments.split())
    study = Path("study.toml").read_text(encoding="utf-8")
    adaptive = study.replace("blocks = 4", 'kind = "sequential"')
    Path("adaptive.toml").write_text(adaptive, encoding="utf-8")
    attributes = "".join(f'a{n} = {{ levels = ["p", "q", "r", "s"] }}\n' for n in range(12))
    Path("wide.toml").write_text(f"[attributes]\n{attributes}[design]\nalternatives=4\ntasks=12\nblocks=100")
    command("design", "wide.toml", "--time-limit", 0.1, "--out", "wide.csv")
    answers = pd.read_csv("medium.csv")
    answers["task"] = answers.groupby(["person", "task"]).ngroup()
    answers[["task", "alternative", "price", "hours", "changes", "seat"]].to_csv("scenarios.csv", index=False)


def _stop(case: Case) -> tuple[float, list[str]]:
    """The seconds from Ctrl-C to the end, and what was wrong."""
    out, temporary = Path("out"), Path("temporary").resolve()
    for folder in out, temporary:
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
    earlier = [Path(word) for word in case.arguments.split() if word.startswith("out/a.")]
    for file in earlier:
        file.write_bytes(_EARLIER)
    environment = dict.fromkeys(["TMPDIR", "JOBLIB_TEMP_FOLDER"], str(temporary))
    environment |= {"CHOOSERY_CACHE": tempfile.mkdtemp(dir=".")} if case.cold else {}
    process = psutil.Popen(
        [sys.executable, "-m", "choosery", *case.arguments.split()],
        env=os.environ | environment,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )
    try:
        case.moment(process)
        if process.poll() == 0 and case.sooner:
            return _stop(replace(case, moment=case.sooner, sooner=None))
        if process.poll() is not None:
            raise RuntimeError(f"{case.arguments} ended before Ctrl-C: {process.stderr.read()}")
        start = time.perf_counter()
        os.killpg(process.pid, signal.SIGINT)
        # Its children share the pipe, so this also waits for any orphan.
        said = process.communicate(timeout=_PATIENCE)[1]
        seconds = time.perf_counter() - start
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
    status = process.returncode if process.returncode >= 0 else 128 - process.returncode  # As a shell has it.
    noisy = case.quiet and any(word in said for word in ("Traceback", "Error", "Warning"))
    checks = {
        f"status {status}": status == case.status,
        f"said {said[-2000:]!r}": said.count("Stopped.") == (case.status == 130) and not noisy,
        "temporary files": not [*temporary.iterdir(), *out.rglob(".*")],
        "output": case.kept() if case.kept else all(file.read_bytes() == _EARLIER for file in earlier),
    }
    faults = [name for name, good in checks.items() if not good]
    print(f"{seconds:.2f} s  {case.arguments}", *faults, sep="; ", file=sys.stderr)
    return seconds, faults
