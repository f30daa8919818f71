"""Reading and writing tables of simulated answers: 12 tasks of 4 alternatives for each person, with two
continuous, two whole-number and two named attributes, and the rows shuffled. Reading includes every check,
finding the levels and sorting into tasks. The baselines are pandas' ``read_csv``, ``read_excel`` and
``to_csv`` on the same files, which check nothing. Commands are timed as whole processes.
"""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import Result, command, timed
from choosery import Study, write_study, write_table
from choosery.io.answers.choices import parse_choices

STUDY = Study.from_dict(
    {"attributes": {name: {} for name in ("price", "time", "stops", "wifi", "seat", "brand")}}
)
PEOPLE = (250, 2_500, 20_834)


def answers(people: int) -> pd.DataFrame:
    rng = np.random.default_rng(people)
    person, task, alternative = np.indices((people, 12, 4)).reshape(3, -1)
    rows = len(person)
    columns = {
        "person": np.char.add("R_", person.astype(str)),
        "task": task + 1,
        "alternative": alternative + 1,
        "chosen": (alternative == rng.integers(4, size=rows // 4).repeat(4)).astype(int),
        "price": rng.uniform(5, 200, rows).round(2),
        "time": rng.lognormal(3, 1, rows),
        "stops": rng.integers(3, size=rows),
        "wifi": rng.integers(2, size=rows),
        "seat": rng.choice(["basic", "wide", "sleeper"], rows),
        "brand": rng.choice(list("abcdefgh"), rows),
    }
    return pd.DataFrame(columns).iloc[rng.permutation(rows)]


def run() -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_study(STUDY, folder / "study.toml")
        parse_choices(STUDY, answers(2))
        for people in PEOPLE:
            yield from _csv(answers(people), folder)
        frame, path = answers(PEOPLE[0]), folder / "answers.xlsx"
        write_table(frame, path)
        ours, _ = timed(partial(parse_choices, STUDY, path), 3)
        theirs, _ = timed(partial(pd.read_excel, path, engine="calamine"), 3)
        yield Result(
            f"Read answers, Excel, {len(frame):,} rows", "library", ours, "s", peer=_peer(ours, theirs)
        )


def _csv(frame: pd.DataFrame, folder: Path) -> Iterator[Result]:
    path, size = folder / "answers.csv", f"CSV, {len(frame):,} rows"
    theirs, _ = timed(partial(frame.to_csv, path, index=False))
    written, _ = timed(partial(write_table, frame, path))
    yield Result(f"Write a table, {size}", "library", written, "s", peer=_peer(written, theirs))
    ours, _ = timed(partial(parse_choices, STUDY, path), 3)
    theirs, _ = timed(partial(pd.read_csv, path), 3)
    target = 3.0 if len(frame) >= 10**6 else None
    yield Result(f"Read answers, {size}", "library", ours, "s", at_most=target, peer=_peer(ours, theirs))
    if target:
        done = command("convert", folder / "study.toml", path, "--out", folder / "out.csv")
        what = f"Read, check and rewrite answers, {size}"
        yield Result(what, "command", done.seconds, "s", megabytes=done.megabytes)


def _peer(ours: float, theirs: float) -> str:
    return f"pandas {theirs:.2g} s; ours takes {ours / theirs:.1f} times that"
