"""The command on a machine whose disk is full, or whose code page is not Unicode."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from choosery import InputError
from choosery.io.tables.writing import write_table

STUDY = 'title = "Čaj → 茶"\n[attributes.price]\n[design]\nalternatives = 2\n'
FIT = ["fit", "study.toml", "answers.csv", "--method", "logit"]


@pytest.fixture
def pilot(run):
    """Three of four people take the cheaper, so the coefficient of price is −ln 3."""
    rows = [f"{n},1,{a},{int((a == 1) == (n % 4 > 0))},{a}" for n in range(40) for a in (1, 2)]
    Path("answers.csv").write_text("\n".join(["person,task,alternative,chosen,price", *rows]))
    Path("study.toml").write_text(STUDY, encoding="utf-8")


def command(*arguments, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    return subprocess.run([sys.executable, "-m", "choosery", *arguments], **options)


def test_a_fit_that_cannot_be_saved_is_still_shown(pilot, full_disk, tmp_path):
    Path("fit.nc").write_text("earlier")
    with full_disk(20_000):
        done = command(*FIT, "--out", "fit.nc", "--json", text=True)
    assert (done.returncode, Path("fit.nc").read_text()) == (2, "earlier")
    assert done.stderr.splitlines()[-1].startswith("fit.nc: cannot be written")
    assert json.loads(done.stdout)["parameters"]["price"]["estimate"] == pytest.approx(-np.log(3), abs=1e-4)
    assert len(list(tmp_path.iterdir())) == 3


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "dta", "sav"])
@pytest.mark.parametrize("share", [0.3, 0.999])
def test_a_table_is_written_whole_or_not_at_all(suffix, share, full_disk, tmp_path):
    table, file = pd.DataFrame({"x": np.linspace(0.1, 1, 20)}), tmp_path / f"table.{suffix}"
    write_table(table, file)
    earlier = file.read_bytes()
    with pytest.raises(InputError, match="free some space"), full_disk(int(len(earlier) * share)):
        write_table(table, file)
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [earlier]


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_output_to_a_full_disk_gives_one_message(tmp_path):
    with Path("/dev/full").open("w") as full:
        done = command("init", tmp_path, stdout=full, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "No space left" in done.stderr


def test_redirected_output_keeps_every_letter_under_a_windows_code_page(pilot):
    done = command(*FIT, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert done.returncode == 0
    assert done.stdout.decode().startswith("Čaj → 茶: logit")
