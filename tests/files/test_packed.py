"""Compressed text, and R's own files."""

import bz2
import gzip
import lzma
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

from choosery import InputError, LimitError, write_table
from choosery.io.tables import packing
from choosery.io.tables.reading import read_table

SCRIPT = """
d <- data.frame(id = c("007", "Zo\\u00eb", NA), n = 1:3, price = factor(c("20", NA, "10")), x = c(1.5, NA, 3),
                chosen = c(TRUE, NA, FALSE), k = c(4L, NA, 6L))
d$time <- structure(c(2, 1, 2), labels = c(`10` = 1, `20` = 2), class = c("haven_labelled", "double"))
d$idx <- data.frame(alt = ordered(c("a", "b", "a")))
class(d) <- c("tbl_df", "tbl", "data.frame")
for (way in c("gzip", "bzip2", "xz")) saveRDS(d, paste0(way, ".rds"), compress = way)
saveRDS(d, "plain.rds", compress = FALSE)
other <- data.frame(n = 7)
save(d, file = "one.rda"); save(d, other, file = "two.RData")
saveRDS(1:3, "vector.rds"); saveRDS(data.frame(n = 1:1e9), "vast.rds")
"""


@pytest.fixture(scope="module")
def from_r(tmp_path_factory):
    if not (rscript := shutil.which("Rscript")):
        pytest.skip("R is absent")
    folder = tmp_path_factory.mktemp("r")
    (folder / "save.R").write_text(SCRIPT)
    subprocess.run([rscript, "save.R"], cwd=folder, check=True)
    return folder


@pytest.mark.parametrize("name", ["gzip.rds", "bzip2.rds", "xz.rds", "plain.rds", "one.rda"])
def test_a_data_frame_as_r_saves_it(from_r, name):
    table = read_table(from_r / name)
    assert table.text("id", False).tolist() == ["007", "Zoë", ""]
    assert table.text("alt").tolist() == ["a", "b", "a"]
    assert table.text("chosen", False).tolist() == ["true", "", "false"]
    numbers = [table.numbers(column, False) for column in ("n", "price", "x", "k", "time")]
    expected = [[1, 2, 3], [20, np.nan, 10], [1.5, np.nan, 3], [4, np.nan, 6], [20, 10, 20]]
    np.testing.assert_array_equal(numbers, expected)


def test_r_files_without_one_table(from_r):
    assert read_table(from_r / "two.RData", sheet="other").numbers("n").tolist() == [7]
    for name, said in ("two.RData", "d, other"), ("vector.rds", "no data frame"), ("vast.rds", "holds over"):
        with pytest.raises(InputError, match=said):
            read_table(from_r / name)


@pytest.mark.parametrize(("ending", "module"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_compressed_text(tmp_path, monkeypatch, ending, module):
    path = tmp_path / f"t.csv.{ending}"
    packed = module.compress(("a;b\n" + "Zoë;1,5\n" * 5000).encode("cp1252"))
    path.write_bytes(packed)
    assert read_table(path).numbers("b").sum() == 7500
    monkeypatch.setattr(packing, "MOST_BYTES", 10_000)
    with pytest.raises(LimitError, match="holds over"):
        read_table(path)
    path.write_bytes(packed[:20])
    with pytest.raises(InputError, match="cut short"):
        read_table(path)


def test_what_is_written_compressed(tmp_path):
    frame = pd.DataFrame({"a": ["Zoë"], "b": [2]})
    write_table(frame, tmp_path / "t.tsv.gz")
    assert pd.read_csv(tmp_path / "t.tsv.gz", sep="\t").equals(frame)
    for name in "t.rds", "t.xlsx.gz", "t.csv.xz":
        with pytest.raises(InputError, match=r"Use \.csv"):
            write_table(frame, tmp_path / name)
