"""Inputs past the [limits](reference/limits.md), many of them far past, are each given to a whole command
whose data may take 2 GB. A refusal is faulty unless it has status 2 and one line that names both the place
and the limit. Running into the memory cap is a fault, even though it is reported in one line. This area needs
Linux, since other systems do not enforce the cap. The survey's limits on requests are in its tests.
"""

import struct
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import chdir
from functools import partial
from pathlib import Path

import h5netcdf
import xlsxwriter

from benchmarks.harness import Result, command, timed

_CAP, _PATIENCE = 2 * 2**30, 20
_HUGE = 10**12
_ATTRIBUTES = "[attributes]\na = { levels = [1, 2, 3] }\nb = { levels = [1, 2, 3] }\n"
_DESIGN = "[design]\nalternatives = 2\ntasks = 4\n"
_HEADER = "person,task,alternative,chosen,price,hours,changes,seat\n"

Case = tuple[str, ...]
"""The command's arguments, then the words that its message must hold."""


def _file(name: str, *parts: str) -> str:
    Path(name).write_text("".join(parts), encoding="utf-8")
    return name


def _each(pattern: str, count: int) -> str:
    return "".join(pattern.replace("#", str(n)) for n in range(count))


def _names(count: int) -> str:
    return "[" + _each('"n#",', count) + "]"


def _attributes(count: int, levels: object, more: str = "") -> str:
    return "[attributes]\n" + _each(f"a# = {{ levels = {levels}{more} }}\n", count)


def _empty_file(name: str, size: int) -> str:
    with Path(name).open("wb") as file:
        file.truncate(size)
    return name


def _study_files() -> Iterator[Case]:
    base, thousand = _ATTRIBUTES + _DESIGN, _names(1000)
    two = _ATTRIBUTES + "[design]\nalternatives = 2\n"
    texts = {
        "attributes": (_attributes(10_000, [1, 2]), "200"),
        "levels": (_attributes(1, _names(100_000)), "1000"),
        "coefficients": (_attributes(200, thousand), "500"),
        "specific": (_attributes(200, thousand, ", specific = true") + "[design]\nalternatives = 50", "500"),
        "interactions": (_attributes(2, thousand) + '[model]\ninteractions = ["a0 * a1"]', "500"),
        "pairs": (base + "[model]\ninteractions = [" + '"a * b",' * 500_000 + "]", "500"),
        "alternatives": (_ATTRIBUTES + f"[design]\nalternatives = {_HUGE}", "50"),
        "labels": (_ATTRIBUTES + f"[design]\ntasks = 4\nalternatives = {_names(100_000)}", "10,000"),
        "designed": (_ATTRIBUTES + f"[design]\ntasks = 4\nalternatives = {thousand}", "100"),
        "opt-outs": (base + "[alternatives]\n" + _each("n# = { opt_out = true }\n", 20_000), "10,000"),
        "covariates": (base + "[covariates]\n" + _each("c# = {}\n", 100_000), "200"),
        "categories": (base + "[covariates]\n" + _each(f"c# = {{ levels = {thousand} }}\n", 100), "2,000"),
        "tasks": (two + f"tasks = {_HUGE}", "2000"),
        "blocks": (base + f"blocks = {_HUGE}", "1000"),
        "product": (two + "tasks = 2000\nblocks = 1000", "20,000"),
        "holdouts": (base + f"holdout_tasks = {_HUGE}", "100"),
        "draws": (base + f"[adaptive]\ndraws = {2**40}", "65536"),
        "design-coefficients": (_attributes(100, _names(4)) + _DESIGN, "200"),
        "profiles": (_attributes(30, [1, 2]) + _DESIGN + 'blocks = 10\nalgorithm = "fedorov"', "100,000"),
        "constraints": (base + "constraints = [" + '"a > 0",' * 100_000 + "]", "500"),
        "long": (base + 'constraints = ["' + "a + " * 100_000 + 'b > 0"]', "4,000"),
        "deep": (base + 'constraints = ["' + "-" * 500 + 'b > 0"]', "100"),
        "questions": (base + "[survey.questions]\n" + _each("q# = {}\n", 100_000), "200"),
        "lists": ("title = " + "[" * 100_000 + "]" * 100_000, "nested"),
        "keys": ("a." * 100_000 + "a = 1", "nested"),
        "tables": (base + "[prior" + ".a" * 2000 + "]\nmean = 1", "nested"),
        "digits": (two + "tasks = " + "9" * 100_000, "digits"),
        "level": (_attributes(1, [1, 10**400]) + _DESIGN, "digits"),
    }
    for name, (text, limit) in texts.items():
        yield f"design {_file(f'{name}.toml', text)} --out out.csv", f"{name}.toml", limit
    yield f"design {_empty_file('large.toml', 2**33)} --out out.csv", "large.toml", "16 MB"
    _empty_file("large.png", 2**33)
    pictured = _file("pictured.toml", _attributes(2, [1, 2], ', images = { 1 = "large.png" }'), _DESIGN)
    yield f"serve {pictured} --port 0", "large.png", "20 MB"


def _workbook(name: str, rows: Iterable[bytes], dimension: bytes = b"") -> str:
    """With this XML for its sheet, since a writer would take long over so many cells."""
    with xlsxwriter.Workbook("blank.xlsx") as book:
        book.add_worksheet()
    sheet = "xl/worksheets/sheet1.xml"
    with (
        zipfile.ZipFile("blank.xlsx") as blank,
        zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as made,
    ):
        for member in set(blank.namelist()) - {sheet}:
            made.writestr(member, blank.read(member))
        with made.open(sheet, "w", force_zip64=True) as part:
            part.write(b"<worksheet>" + dimension + b"<sheetData>")
            part.writelines(rows)
            part.write(b"</sheetData></worksheet>")
    return name


def _tables() -> Iterator[Case]:
    corners = [
        b'<row r="1"><c r="A1"><v>1</v></c></row><row r="1048576"><c r="XFD1048576"><v>1</v></c></row>'
    ]
    stata = bytearray(Path("choices.dta").read_bytes())
    struct.pack_into("<I", stata, stata.index(b"<N>") + 3, 2 * 10**9)
    Path("rows.dta").write_bytes(stata)
    lopsided = _each("p1,1,n#,0,40,8,0,basic\n", 20_000)
    lopsided += _each("p#,1,x,1,40,8,0,basic\np#,1,y,0,60,8,0,wide\n", 20_000)
    tables = {
        _empty_file("large.csv", 2**33): "1 GB",
        _empty_file("large.sav", 2**33): "1 GB",
        _file("columns.csv", _each("c#,", 100_000), "\n", "1," * 100_000): "20,000",
        _file("line.csv", "a," * 20_000_000): "20,000",
        _file("ragged.csv", _each("c#,", 19_000), "\n", "1,1\n" * 200_000): "cells",
        _file("blank.csv", _each("c#,", 19_000), "\n" * 200_000, "1,1\n"): "cells",
        _workbook("packed.xlsx", [b"<row><c><v>1</v></c></row>" * 50_000] * 900): "1 GB",
        _workbook("stray.xlsx", corners, b'<dimension ref="A1:XFD1048576"/>'): "30,000,000",
        _workbook("unstated.xlsx", corners): "limit",
        "rows.dta": "cells",
    }
    for name, limit in tables.items():
        yield f"fit study.toml {name}", name, limit
    found = _file("found.toml", "[attributes]\nprice = {}\nhours = {}\nchanges = {}\nseat = {}")
    plain = _file("plain.toml", "[attributes]\nprice = {}")
    lopsided = _file("lopsided.csv", _HEADER, lopsided)
    yield f"fit {plain} {lopsided}", lopsided, "268,435,456"
    seats = _file("seats.csv", _HEADER, _each("#,1,1,1,1,1,1,a#\n#,1,2,0,2,2,2,b#\n", 50_000))
    yield f"fit {found} {seats}", seats, "1,000"
    yield f"evaluate study.toml {_empty_file('large.ngd', 2**33)}", "large.ngd", "1 GB"
    market = _each("#,1,40,8,0,basic\n#,2,60,8,0,wide\n", 300_000)
    scenarios = _file("scenarios.csv", "task,alternative,price,hours,changes,seat\n", market)
    yield f"predict fit.nc {scenarios}", "scenarios", "500,000"
    Path("large.nc").write_bytes(Path("fit.nc").read_bytes())
    with h5netcdf.File("large.nc", "r+") as file:
        file["posterior"].dimensions["vast"] = 10**10
        file["posterior"].create_variable("nest_coefficient", ("vast",), float, chunks=(1000,))
    yield "report large.nc", "fit's nest_coefficient", "16 GB"


def _options() -> Iterator[Case]:
    fit, compare = "fit study.toml choices.csv", "compare study.toml --out out"
    simulate = "simulate study.toml --out out.csv"
    for arguments, *words in (
        ("design study.toml --out out.csv --effort", "effort", "1000"),
        (f"{simulate} --people", "people", "limit"),
        (f"{simulate} --people 10 --threads", "threads", "1,024"),
        ("power study.toml --people", "people", "1,000,000,000"),
        ("power study.toml --simulate", "simulations", "10,000"),
        (f"{compare} --people", "people", "limit"),
        (f"{compare} --replications", "replications", "10,000"),
        (f"{compare} --lengths", "lengths", "2,000"),
        ("reproduce complexity --out out --replications", "replications", "10,000"),
        ("questionnaire study.toml design.csv --people", "people", "100,000"),
        ("serve study.toml --port 0 --workers", "workers", "64"),
        (f"{fit} --chains", "chains", "64"),
        (f"{fit} --method mixed --draws", "draws", "32,768"),
        (f"{fit} --method mixed --starts", "starts", "1,000"),
        (f"{fit} --method classes --classes", "classes", "30"),
        ("test models study.toml choices.csv --hold-out people --folds", "folds", "100"),
        ("test classes study.toml choices.csv --replicates", "replicates", "100,000"),
    ):
        yield f"{arguments} {_HUGE}", *words
    yield "power study.toml --design design.csv --simulate 2 --people 900000000", "people", "limit"


def _learning() -> Iterator[Case]:
    for arguments, *words in (
        ("problems games --out out.csv --count", "count", "100,000"),
        ("play games.csv --out out.csv --people", "people", "1,000,000"),
        ("simulate games.csv --groups", "groups", "10,000,000"),
        ("simulate games.csv --blocks", "blocks", "10,000"),
        ("recover games.csv --repeats", "repeats", "10,000"),
        ("compare trials.csv --folds", "folds", "100"),
        ("groups trials.csv --permutations", "permutations", "1,000,000"),
        ("calibrate games.csv trials.csv --points", "points", "20,000"),
        ("calibrate games.csv trials.csv --groups", "groups", "100,000"),
    ):
        yield f"learn {arguments} {_HUGE}", *words
    yield "learn calibrate games.csv trials.csv --points 1000", "points", "20,000"
    yield "learn play games.csv --out out.csv --people 1000000", "people", "20,000,000"
    yield "learn recover games.csv --people 1000000", "people", "20,000,000"
    games = _file("long-games.csv", "problem,k,H,L,s,trials\n", _each("#,2,9,-3,4,10000\n", 100_000))
    yield f"learn simulate {games}", games, "20,000,000"
    header = "person,problem,trial,choice,payoff_a,payoff_b\n"
    long = _file("long.csv", header, *(f"1,1,{n + 1},A,1,2\n" for n in range(100_000)))
    yield f"learn fit {long}", long, "10,000"
    yield f"learn fit trials.csv --model {_file('mu.toml', f'mu = [1, {_HUGE}]')}", "mu.toml", "10"
    varied = _file("varied.csv", header, *(f"1,1,{n + 1},{'AB'[n % 2]},{n**0.5},2\n" for n in range(5000)))
    yield f"learn fit {varied} --model {_file('ten.toml', 'mu = [1, 10]')}", varied, "too many"


_KINDS = {"study files": _study_files, "tables and fits": _tables, "options": _options, "learning": _learning}


def run() -> Iterator[Result]:
    if sys.platform != "linux":
        print("Skipped: only Linux enforces a cap on a process's data.", file=sys.stderr)
        return
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        _prepare()
        faulty = count = 0
        for kind, cases in _KINDS.items():
            refusals = [_refusal(*case) for case in cases()]
            faulty, count = faulty + sum(not good for _, good in refusals), count + len(refusals)
            worst = max(seconds for seconds, _ in refusals)
            yield Result(f"Refusal, {kind}, worst of {len(refusals)}", "command", worst, "s", at_most=5)
        yield Result(f"Faulty refusals, of {count}", "command", faulty, "refusals", at_most=0)


def _prepare() -> None:
    for arguments in (
        "demo --out .",
        "convert study.toml choices.csv --out choices.dta",
        "learn problems games --out games.csv",
        "learn play games.csv --people 16 --out trials.csv",
        "learn fit trials.csv",
    ):
        command(*arguments.split())


def _refusal(arguments: str, *words: str) -> tuple[float, bool]:
    """The seconds that it took, and whether it was as it should be."""
    import resource

    start = partial(
        subprocess.run,
        [sys.executable, "-m", "choosery", *arguments.split()],
        preexec_fn=partial(resource.setrlimit, resource.RLIMIT_DATA, (_CAP, _CAP)),
        capture_output=True,
        text=True,
        timeout=_PATIENCE,
    )
    try:
        seconds, done = timed(start)
    except subprocess.TimeoutExpired:
        seconds, done = _PATIENCE, subprocess.CompletedProcess(arguments, None, "", "Still running.")
    said = done.stderr.strip()
    good = done.returncode == 2 and "\n" not in said and all(word in said for word in words)
    print(
        f"{seconds:.2f} s  {arguments[:80]}",
        "" if good else f"FAULTY, {done.returncode}:",
        said[-250:],
        file=sys.stderr,
    )
    return seconds, good
