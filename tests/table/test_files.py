"""Files as they are saved: the cells come back, or the error says where the trouble is."""

import csv
import gzip
import io
import zipfile
from datetime import datetime, time

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter

import tablewood as tw
from tablewood.table.limits import MAX_CELL_LENGTH, MAX_COLUMNS
from tablewood.table.sources import as_frame
from tablewood.table.writing import write_csv

TEXT = "city,price,note\nZürich,1.5,x\nSão Paulo,2,\nOslo,3,y\n"
ROWS = [("Zürich", 1.5, "x"), ("São Paulo", 2, None), ("Oslo", 3, "y")]


def zipped(**members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


FORMS = {
    **{name: TEXT.encode(name) for name in ("utf-8", "utf-8-sig", "utf-16", "cp1252")},
    **{f"separator {mark!r}": TEXT.replace(",", mark) for mark in ";\t|"},
    **{f"line end {end!r}": TEXT.replace("\n", end) for end in ("\r\n", "\r", "\n\n", "\n  \n", "\n,,\n", ",\n")},
    "gz": gzip.compress(TEXT.encode()),
    "zip": zipped(table=TEXT),
    "title": "Prices,,\n,,\n" + TEXT,
    "title of two cells": "Prices,today,\n" + TEXT,
    "json by column": pd.read_csv(io.StringIO(TEXT)).to_json(indent=1),
    "remarks": "# Exported today\n# By: us, for you\n" + TEXT,
    "sep line": "sep=;\n" + TEXT.replace(",", ";"),
    "padded": TEXT.replace(",", " , "),
    "padded quotes": TEXT.replace(",x", ', "x"'),
    "empty first column": "".join("," + line for line in TEXT.splitlines(keepends=True)),
    "separator after the rows only": TEXT.replace("\n", ",\n").replace("note,", "note"),
    "decimal comma": TEXT.replace(",", ";").replace(".", ","),
    "json lines": pd.read_csv(io.StringIO(TEXT)).to_json(orient="records", lines=True),
    "json": pd.read_csv(io.StringIO(TEXT)).to_json(orient="records", indent=1),
}


@pytest.mark.filterwarnings("ignore:The file is not Unicode")
@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_file_gives_its_table(saved, form):
    table = tw.read_table(saved(FORMS[form]))
    assert (table.columns, table.rows()) == (["city", "price", "note"], ROWS)


@pytest.mark.filterwarnings("ignore:The file is not Unicode")
@pytest.mark.parametrize("repeats", [1, 300])
@pytest.mark.parametrize(
    ("encoding", "cells"),
    [
        ("utf-8", ["\u22121", "✓", "≥5", "Ã©", "я", "😀"]),
        ("cp1252", ["café", "5 €", "£5", "Århus", "°C", "São Paulo", "Größe"]),
        ("cp932", ["東京都の新宿区と大阪"]),
    ],
)
def test_a_few_special_characters_are_enough_to_read_an_encoding(saved, encoding, cells, repeats):
    for cell in cells:
        text = "a,b\n" + f"{cell},1\nx,2\n" * repeats
        assert as_frame(saved(text.encode(encoding)))["a"][0] == cell


def test_an_encoding_that_had_to_be_guessed_is_named(saved):
    with pytest.warns(tw.TablewoodWarning, match="not Unicode, and is read as .* save it as UTF-8"):
        as_frame(saved("city,n\nМосква,1\nКазань,2\n".encode("cp1251")))  # noqa: RUF001


def test_a_nul_after_a_text_is_padding(saved):
    assert tw.read_table(saved(TEXT + "Oslo,3,y\n" * 50 + "Oslo\0,3,y\n"))["city"][-1] == "Oslo"


@pytest.mark.parametrize("seed", range(20))
def test_cells_come_back_as_the_csv_module_wrote_them(saved, seed):
    rng = np.random.default_rng(seed)
    pieces = ["a", "b c", "", "1", ",", '"', ";", "é", "'", "\n"][: 6 + seed % 5]
    rows = [[str(row), *("".join(rng.choice(pieces, 2)) for _ in range(3))] for row in range(60)]
    text = io.StringIO()
    csv.writer(text, delimiter=",;\t"[seed % 3]).writerows([["n", "a", "b", "c"], *rows])
    assert [[cell or "" for cell in row] for row in as_frame(saved(text.getvalue())).rows()] == rows


@pytest.mark.parametrize("bad", ["1,2", "1,2,3,4", "1,2,3,", '"1,2",3', '"1",2,3,', "1,2,3,\n1,2"])
@pytest.mark.parametrize(("before", "after"), [(0, 50), (50, 50), (50, 0)])
def test_a_ragged_row_is_an_error_with_its_line(saved, bad, before, after):
    with pytest.raises(tw.TablewoodError, match=f"Line {before + 2} has"):
        as_frame(saved("a,b,c\n" + "1,2,3\n" * before + bad + "\n1,2,3" * after))


@pytest.mark.parametrize("header", ["a,a,,a.1", ",b,c,d", ",,,d", ",Unnamed: 0,Unnamed: 0.1,d"])
def test_blank_and_repeated_names_are_those_of_pandas(saved, header):
    path = saved(header + "\n1,2,3,4\n5,6,7,8\n")
    assert as_frame(path).columns == list(pd.read_csv(path).columns)


@pytest.mark.parametrize(
    ("content", "names", "rows"),
    [
        (",a\nx,foo\ny,bar\nz,baz\n", ["Unnamed: 0", "a"], 3),
        ("Source,us\n\nland,code,2019,2020,2021\nFR,F,1,2,3\n", ["land", "code", "2019", "2020", "2021"], 1),
        ("0,1,2\n1,2,3\n0,1,2\n2,1,0\n", ["0", "1", "2"], 3),
        ("shop,71,12\nx,2,3\ny,1,2\nz,1,0\n", ["shop", "71", "12"], 3),
        (",Sales,,\nland,2019,2020,2021\nFR,1,2,3\n", ["land", "2019", "2020", "2021"], 1),
        ("n,a,b\nx,1,1\ny,2,2\nz,3,3\nw,inf,inf\n", ["n", "a", "b"], 4),
        ("{a},b\n1,2\n", ["{a}", "b"], 1),
        ("loss,n\ntotal,1\npartial,0\ntotal,1\n", ["loss", "n"], 3),
        ("name,a,b\nx,1,1\ny,2,2\nz,3,3\n", ["name", "a", "b"], 3),
        ("a,b\nNA,NA\n1,2\n3,4\n", ["a", "b"], 3),
        ("day,a,b\n2024-01-01,shut,shut\n2024-01-02,1,2\n2024-01-03,3,4\n", ["day", "a", "b"], 3),
        ("a,b\nshut,shut\n" + "1,2\n" * 50 + "shut,shut\n", ["a", "b"], 52),
    ],
)
def test_data_is_not_taken_for_a_title_units_or_totals(saved, content, names, rows):
    frame = as_frame(saved(content))
    assert (frame.columns, frame.height) == (names, rows)


def test_a_blank_line_is_a_gap_where_there_is_one_column(saved):
    assert tw.read_table(saved("a\n1\n\n2\n"))["a"].to_list() == [1, None, 2]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        ('a,b\n1,2\n"x,2\n3,4\n', "Line 3 opens a quote"),
        ("a,b,c\n,kg,$\nx,1,2\ny,3,4\n", "holds units"),
        ("a,b\nx,1\ny,2\nTotal,3\n", "sum of 'b'"),
        ("a,b,c\ntext,kg,$\nx,1,2\ny,3,4\n", "holds units"),
        ("a,b,c\nx,10,2\ny,20,4\nz,35,7\n,65,13\n", "sum of 'b', 'c'"),
        ("a;b\nx;1.200\ny;950\nz;0,5\nTotal sales;2.150,5\n", "sum of 'b'"),
        ("5.1,3.5,iris\n4.9,3.0,iris\n4.7,3.2,rose\n4.6,3.1,rose\n", "no header"),
        ("5,3,4\n4,3,1\n4,3,0\n4,3,2\n", "no header"),
        ("a,b\n1,x\na,b\n2,y\n", "Row 2 below the header is the header again"),
        ('a\tb\n1\t"Hello\n2\tx\n3\t5" nail\n', "Line 2 opens a quote that runs on"),
        ('{"a": 1}\n{"a": \n', "Line 2 is not valid JSON"),
        ('# saved today\n\n// by hand\r\n{"a": 1, "b": "x"}\n{"a": 2, "b": "y"}\n', "JSON below a comment"),
        ('```json\n[\n  {"a": 1, "b": "x"}\n]\n```\n', "JSON below a comment or a code fence"),
        (gzip.compress(TEXT.encode())[:-12], "damaged"),
        (b"PAR1 and no more", "damaged"),
        (zipped(one=TEXT, two=TEXT), "holds 2 files"),
        (np.random.default_rng(0).bytes(5000), "not text"),
        ("a,b\n1," + "x" * (MAX_CELL_LENGTH + 1), "Line 2 has a cell longer"),
        ("a," * MAX_COLUMNS + "a\n", "limit is 100,000"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_a_bad_file_is_refused_with_its_cause(saved, content, message):
    with pytest.raises(tw.TablewoodError, match=message):
        as_frame(saved(content))


def test_a_huge_cell_below_the_top_is_refused_by_its_line_before_polars_copies_it(saved):
    with pytest.raises(tw.TablewoodError, match="Line 102 has a cell longer"):
        tw.read_table(saved("x,y\n" + "1,a\n" * 100 + "1," + "x" * 40 * MAX_CELL_LENGTH + "\n"))


def test_a_file_that_unpacks_without_end_is_refused(saved):
    with pytest.raises(tw.TablewoodError, match="unpacks to more than"):
        as_frame(saved(gzip.compress(bytes(2**24)) * 1000))


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(tw.TablewoodError, match=r"absent\.csv: No such file"):
        as_frame(tmp_path / "absent.csv")


def test_a_workbook_keeps_codes_dates_and_every_digit(tmp_path):
    path = tmp_path / "book.xlsx"
    with xlsxwriter.Workbook(path, {"default_date_format": "d/m/yy"}) as book:
        book.add_worksheet("Notes").write_column(0, 0, ["Exported", "today"])
        sheet = book.add_worksheet("Sales")
        sheet.write(1, 1, "Sales report")
        rows = [("020", 1e-12, datetime(2024, 2, 1), True), ("120", 1 / 3, datetime(2024, 3, 2, 10, 30), False)]
        for position, row in enumerate([("code", "size", "sold", "new"), *rows]):
            sheet.write_row(3 + position, 1, row)
    for choice in (None, "sales", 1):
        assert tw.read_table(path, sheet=choice).rows() == rows
    with pytest.raises(tw.TablewoodError, match=r"'Notes', 'Sales' as sheet= / --sheet"):
        tw.read_table(path, sheet="Other")


def test_a_number_in_a_workbook_is_never_read_as_text(tmp_path, learn):
    columns = {
        "typed": [1.234, 950],
        "mixed": [1.234, "n/a"],
        "text": ["1.234", "950"],
        "time": [time(9, 30), time(14)],
    }
    with xlsxwriter.Workbook(tmp_path / "book.xlsx", {"default_date_format": "h:mm"}) as book:
        sheet = book.add_worksheet()
        for position, (name, cells) in enumerate(columns.items()):
            sheet.write_column(0, position, [name, *cells])
    for name, value in {"typed": 1.234, "mixed": 1.234, "text": 1234, "time": 34_200}.items():
        european, _ = learn({name: ["1.234,5", "2", None]})
        assert european.encode(tmp_path / "book.xlsx")[0, 0] == value


def test_a_stray_cell_in_a_far_corner_is_refused_and_a_formatted_blank_is_not(tmp_path):
    for name, far in [("stray", "x"), ("blank", None)]:
        with xlsxwriter.Workbook(tmp_path / name) as book:
            sheet = book.add_worksheet()
            sheet.write_column(0, 0, ["a", 1])
            sheet.write(1_000_000, 16_000, far, book.add_format({"bold": True}))
    assert tw.read_table(tmp_path / "blank").rows() == [(1,)]
    with pytest.raises(tw.TablewoodError, match="stray cells"):
        as_frame(tmp_path / "stray")


def test_written_text_stays_text_and_numbers_stay_numbers(tmp_path):
    formulas = ["=1+1", "+A1", "-A1", "@SUM(A1)", " =1", "\t1", "-1+2"]
    harmless = ["-3", "-1,234.5", "-1e-7", "-5%", "-.5", "a=b", "3"]
    write_csv(pl.DataFrame({"=a": formulas, "b": harmless, "c": [-1.5] * 7}), tmp_path / "out.csv")
    with open(tmp_path / "out.csv", newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["'=a", "b", "c"]
    assert rows == [["'" + formula, text, "-1.5"] for formula, text in zip(formulas, harmless, strict=True)]
