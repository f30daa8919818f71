import csv
import zipfile

import numpy as np
import pandas as pd
import pyreadstat
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from choosery import InputError, LimitError
from choosery.io.tables import packing
from choosery.io.tables.reading import read_table
from choosery.io.tables.writing import write_table, write_workbook

SPELLINGS = {
    "plain": "id,unit price\n007,1.5\nZoë,1200\n",
    "semicolons": "id;unit price\n007;1,5\nZoë;1.200\n",
    "tabs": "id\tunit price\n007\t1.5\nZoë\t1200\n",
    "bom and crlf": "\ufeffid,unit price\r\n007,1.5\r\nZoë,1200\r\n",
    "title": "Wave 2\n\nid,unit price\n007,1.5\nZoë,1200",
    "padded title": "Wave 2;\n;\nid;unit price\n007;1.5\nZoë;1200\n",
    "excel hint": "sep=;\nid;unit price\n007;1,5\nZoë;1 200\n",
    "empty rows": "id,unit price\n\n007,1.5\n,\n  \nZoë,1200\n\n\n",
    "header": " ID , Unit_Price \n007, 1.5\nZoë ,1200\n",
    "thousands": 'id,unit price\n007,1.5\nZoë,"1,200"\n',
    "lists in cells": "id,unit price,tags\n007,1.5,a;b;c;d\nZoë,1200,a;b|c;d\n",
    "commas in names": "id;unit price;time, in min\n007;1,5;2,5\nZoë;1200;3,5\n",
    "currency": 'id,unit price\n007,$1.50\nZoë,"$1,200.00"\n',
    "trailing separators": "id,unit price\n007,1.5,\nZoë,1200,\n",
    "short row": "id,unit price,note\n007,1.5\nZoë,1200,late\n",
    "totals": "id,unit price\n007,1.5\nZoë,1200\nTotal,1201.5\n",
    "wide digits": "id,unit price\n007,１．５\nZoë,１２００\n",
    "row names": '"","id","unit price"\n"1","007",1.5\n"2","Zoë",1.2e3\n',
}


@pytest.mark.parametrize("text", SPELLINGS.values(), ids=SPELLINGS)
def test_spellings_of_one_table(saved, text):
    table = read_table(saved(text))
    assert table.text("id").tolist() == ["007", "Zoë"]
    assert table.numbers("unit price").tolist() == [1.5, 1200]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_excels_encodings(saved, encoding):
    assert read_table(saved("a,b\nZoë,€5\n", encoding=encoding)).text("b").tolist() == ["€5"]


@pytest.mark.parametrize("name", ["Ã©", "东京", "Москва", "🚆★±", "ÅÄÖ"])
def test_valid_utf8_is_never_taken_for_anything_else(saved, name):
    assert read_table(saved(f"a,b\n1,{name}\n")).text("b").tolist() == [name]


@pytest.mark.parametrize(
    ("text", "point", "comma"), [('a,b\n1,5\n2,"1,234"\n', 1234, 1.234), ("a;b\n1;5\n2;1.234\n", 1.234, 1234)]
)
def test_an_ambiguous_number_needs_the_decimal_mark(saved, text, point, comma):
    with pytest.raises(InputError, match=r"row 3: b is .1.234.*decimal"):
        read_table(saved(text)).numbers("b")
    assert read_table(saved(text), decimal=".").numbers("b")[1] == point
    assert read_table(saved(text), decimal=",").numbers("b")[1] == comma


def test_other_columns_settle_a_decimal_comma_only_among_semicolons(saved):
    assert read_table(saved("a;b\n0,5;1,125\n")).only("b").numbers("b").tolist() == [1.125]
    with pytest.raises(InputError, match="decimal"):
        read_table(saved('ticked,b\n"1,3","1,200"\n')).numbers("b")


def test_errors_give_the_row_that_a_spreadsheet_shows(saved):
    table = read_table(saved('Title\n\na,b,c\n1,2,"two\nlines"\n\n3,4\n5,six,\n'))
    with pytest.raises(InputError, match=r'row 7: b is "six"'):
        table.numbers("b")


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "is empty"),
        ("a,b\n", "no rows"),
        ('a,b\n1,"open\n2,x\n3,y\n', "never closed"),
        ("a,b\n" + "1,2\n" * 100 + "1,2,5\n", "row 102: has 3 cells"),
        ("a,b\n1,2\n1,2,5\n1,2\n", "row 3: has 3 cells"),
        ("a,b,b\n1,2,3\n", "two columns"),
        ("a,bb\n1,2\n", 'no column "b".*Did you mean "bb"'),
        ("a,b\n1,inf\n", "Give a number"),
        ("a,b\n1,$5\n2,£5\n", "Give a number"),
        ("a,b\n1,\x1b[2J\n", r'b is "\\x1b'),
        ("a,b\n1,NA\n", "Give a number"),
    ],
)
def test_refusals(saved, text, said):
    with pytest.raises(InputError, match=said):
        read_table(saved(text)).numbers("b")


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".xls", ".dta", ".sav", ".ngd", ".rds", ".csv.gz"])
def test_damaged_and_absent_files(tmp_path, suffix):
    path = tmp_path / f"table{suffix}"
    with pytest.raises(InputError, match="cannot be read"):
        read_table(path)
    path.write_bytes(bytes(range(256)) * 8)
    with pytest.raises(InputError, match=path.name):
        read_table(path).numbers("price")


@pytest.mark.parametrize("pair", [("1", "0"), ("TRUE", "false"), ("Yes", "no"), ("1.0", "0.00"), ("y", "0")])
def test_flags(saved, pair):
    assert read_table(saved("a,b\n1,{}\n2,{}\n".format(*pair))).flags("b").tolist() == [True, False]


def test_negative_amounts_and_ids_that_became_floats(saved):
    table = read_table(saved("id,x\n1.0,(€2.50)\n20.0,−3 €\n"))
    assert (table.text("id").tolist(), table.numbers("x").tolist()) == (["1", "20"], [-2.5, -3])


def test_codes_are_in_natural_order():
    codes, distinct = read_table(pd.DataFrame({"a": ["t10", "10", "t2", "2", "007", "7"]})).codes("a")
    assert distinct == ("2", "007", "7", "10", "t2", "t10")
    assert codes.tolist() == [5, 3, 4, 0, 1, 2]


AWKWARD = [
    "=1+1",
    "'=1+1",
    "+44 20",
    "-x",
    "@home",
    "<b>",
    "007",
    "NA",
    "None",
    'a "b", c',
    "x;=1",
    "-5",
    "é",
]


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".xlsx", ".dta", ".sav"])
def test_every_format_reads_back_unchanged(tmp_path, suffix):
    numbers = [np.nan, -1e-9, 1.234, *range(len(AWKWARD) - 3)]
    write_table(pd.DataFrame({"name": AWKWARD, "x": numbers}), tmp_path / f"t{suffix}")
    table = read_table(tmp_path / f"t{suffix}")
    assert table.text("name").tolist() == AWKWARD
    np.testing.assert_array_equal(table.numbers("x", False), numbers)


@given(
    st.lists(st.text("=+-@'\",;|\n a1.é", min_size=1, max_size=6).map(str.strip).filter(bool), min_size=1),
    st.floats(allow_nan=False, allow_infinity=False),
)
def test_any_text_and_number_survive_csv(tmp_path_factory, texts, number):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    write_table(pd.DataFrame({"=name": texts, "x": number}), path)
    table = read_table(path)
    assert table.text("=name").tolist() == texts
    assert (table.numbers("x") == number).all()


def test_no_cell_is_a_formula(tmp_path):
    frame = pd.DataFrame({"=head": AWKWARD})
    write_table(frame, tmp_path / "t.csv")
    with (tmp_path / "t.csv").open(encoding="utf-8-sig") as file:
        assert [cell for (cell,) in csv.reader(file) if cell[0] in "=+-@"] == ["-5"]
    write_table(frame, tmp_path / "t.xlsx")
    assert b"<f>" not in zipfile.ZipFile(tmp_path / "t.xlsx").read("xl/worksheets/sheet1.xml")


def test_sheets_of_a_workbook(tmp_path):
    path = tmp_path / "book.xlsx"
    first, second = pd.DataFrame({"a": [1], "id": [2**60 + 1]}), pd.DataFrame({"a": [2], "b": [np.inf]})
    write_workbook({"Notes": pd.DataFrame({"Read me": ["hello"]}), "a/b": first, "A:B": second}, path)
    assert read_table(path).text("id").tolist() == [str(2**60 + 1)]
    assert read_table(path, sheet="A B 3").text("b").tolist() == ["inf"]
    with pytest.raises(InputError, match='unknown sheet "c"'):
        read_table(path, sheet="c")


def test_value_labels_and_single_precision(tmp_path):
    frame = pd.DataFrame({"seat": [2.0, 1.0], "chosen": [1.0, 2.0]})
    labels = {"seat": {1: "basic", 2: "wide"}, "chosen": {1: "Yes", 2: "No"}}
    pyreadstat.write_sav(frame, str(tmp_path / "t.sav"), variable_value_labels=labels)
    table = read_table(tmp_path / "t.sav")
    assert table.positions("seat", ["wide", "basic"]).tolist() == [0, 1]
    assert table.numbers("seat").tolist() == [2, 1]
    assert table.flags("chosen").tolist() == [True, False]
    pd.DataFrame({"x": np.float32([0.1])}).to_stata(tmp_path / "t.dta")
    assert read_table(tmp_path / "t.dta").numbers("x").tolist() == [0.1]


def test_limits(saved, tmp_path, monkeypatch):
    with pytest.raises(LimitError, match="columns"):
        read_table(saved("a," * 20_001 + "\n1,2\n"))
    with xlsxwriter.Workbook(tmp_path / "far.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "a")
        sheet.write("XFD1048576", "stray")
    with pytest.raises(LimitError, match="cells"):
        read_table(tmp_path / "far.xlsx")
    write_table(pd.DataFrame({"a": np.zeros(5000)}), tmp_path / "packed.xlsx")
    monkeypatch.setattr(packing, "MOST_BYTES", 100_000)
    for path in tmp_path / "packed.xlsx", saved("a,b\n" * 30_000):
        with pytest.raises(LimitError, match="holds over"):
            read_table(path)


def test_a_failed_write_keeps_the_earlier_file(saved):
    path = saved("earlier", "t.dta")
    with pytest.raises(InputError, match=r"Write it as \.csv"):
        write_table(pd.DataFrame({"no spaces allowed": [1]}), path)
    assert path.read_text() == "earlier"
