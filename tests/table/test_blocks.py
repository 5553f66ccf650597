"""A file read in blocks, however small, gives what it gives when read whole: the same cells, or the same error."""

import csv
import gzip
import io
import json
import os
import random
import threading
import zipfile

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import tablewood as tw
from tablewood.table import limits
from tablewood.table.applying import read_blocks_as_fitted
from tablewood.table.blocks import Blocks
from tablewood.table.files import columnar, delimited
from tablewood.table.files import saved as saved_files
from tablewood.table.sources import as_frame

pytestmark = pytest.mark.filterwarnings("ignore::tablewood.TablewoodWarning")


def outcome(read):
    try:
        frame = read()
    except tw.TablewoodError as error:
        return str(error)
    return frame.schema, frame.rows()


@pytest.fixture
def in_tiny_blocks(monkeypatch):
    def read(path, chunk=64, rows=7):
        with monkeypatch.context() as patch:
            patch.setattr(saved_files, "CHUNK_BYTES", chunk)
            patch.setattr(columnar, "PIECE_BYTES", 20 * chunk)
            blocks = list(Blocks(path, rows=rows))
        assert max(map(len, blocks)) <= rows
        return pl.concat(blocks)

    return read


def messy_file(seed):
    """A table with a few of the oddities of real files, in random places. One may be a fault."""
    chance = random.Random(seed)
    separator, end = chance.choice(",,;\t|"), chance.choice(["\n", "\n", "\r\n", "\r"])
    width, height = chance.choice([1, 2, 3, 3, 4]), chance.choice([0, 2, 30, 70, 70])
    odd = ["", " x", '""', '"a{s}b"', '"a{e}b{e}c"', '"say ""hi"""', '5" nail', ' "a{s} b"', '"a" ', "é", "£5", "x^"]
    odd = [cell.format(s=separator, e=end) for cell in chance.sample(odd, 3)]
    rows = [[f"r{row}", *(str(chance.randrange(1, 99)) for _ in range(width - 1))] for row in range(height)]
    totals = ["Total", *(str(sum(int(row[column]) for row in rows)) for column in range(1, width))]
    for row in rows:
        if chance.random() < 0.1:
            row[chance.choice([0, 0, -1])] = chance.choice(odd)
    header = ["name", "a", "b", "c"][:width]
    fault = chance.choice([header, ["1"] * (width + 1), ["1"] * (width - 1), ['"open'] * width, "units", "totals"])
    fault = fault if chance.random() < 0.3 else None
    for extra in [[], [""] * width, [" "], fault]:
        if isinstance(extra, list) and (extra is fault or chance.random() < 0.4):
            rows.insert(chance.randint(0, len(rows)), extra)
    rows = [header] + [["", "kg", "cm", "s"][:width]] * (fault == "units") + rows + [totals] * (fault == "totals")
    if chance.random() < 0.25:  # a column without a name, which may have one cell, far down
        rows = [[*row, ""] for row in rows]
        rows[-1][-1] = chance.choice(["", "late"])
    title = [["Report"], []] * (chance.random() < 0.2)
    text = end.join(map(separator.join, title + rows)) + end * chance.choice([0, 1, 1, 3])
    data = text.encode(chance.choice(["utf-8", "utf-8", "utf-8-sig", "utf-16", "cp1252"]))
    return gzip.compress(data) if chance.random() < 0.2 else data


@pytest.mark.parametrize("seed", range(100))
def test_a_messy_file_is_the_same_in_blocks_and_without_polars_reader(saved, in_tiny_blocks, monkeypatch, seed):
    path = saved(messy_file(seed))
    whole = outcome(lambda: as_frame(path))
    assert outcome(lambda: in_tiny_blocks(path, chunk=[8, 50, 200][seed % 3])) == whole
    monkeypatch.setattr(delimited, "read_regular", lambda *arguments: None)
    assert outcome(lambda: as_frame(path)) == whole


@pytest.mark.parametrize("seed", range(8))
def test_cells_come_back_in_blocks_as_the_csv_module_wrote_them(saved, in_tiny_blocks, seed):
    chance = random.Random(seed)
    pieces = ["a", " b", "", ",", '"', "é", "\n", "\r\n", ', "']
    rows = [[str(row), *("".join(chance.choices(pieces, k=3)) for _ in range(2))] for row in range(50, 110)]
    rows = [[str(row), "x", "y"] for row in range(50)] + rows
    text = io.StringIO()
    csv.writer(text).writerows([["n", "a", "b"], *rows])
    assert [[cell or "" for cell in row] for row in in_tiny_blocks(saved(text.getvalue())).rows()] == rows


ABOVE = 'Title\n\na,b,c\n"two\nlines",1,2\n\n' + "".join(f"x{row},1,2\n" for row in range(94))  # 100 lines, 95 rows


@pytest.mark.parametrize(
    ("below", "message"),
    [
        ("x,1\ny,1,2\n", "Line 101 has 2 cells"),
        ('"x,1,2\ny,1,2\n', "Line 101 opens a quote"),
        ("a,b,c\ny,1,2\n", "Row 96 below the header is the header again"),
        ("Total,95,190\n" + ",,\n" * 40, "sum of 'b', 'c'"),
        (",95,190\n", "sum of 'b', 'c'"),
    ],
)
def test_a_late_fault_is_named_with_its_true_place(saved, in_tiny_blocks, below, message):
    with pytest.raises(tw.TablewoodError, match=message):
        in_tiny_blocks(saved(ABOVE + below))


@pytest.mark.parametrize(
    ("encoding", "cell"), [("cp1252", "café"), ("utf-8", "café"), ("cp932", "東京都の新宿区と大阪")]
)
def test_the_last_row_may_be_the_first_to_show_the_encoding(saved, in_tiny_blocks, encoding, cell):
    assert in_tiny_blocks(saved(f"{ABOVE}{cell},1,2\n".encode(encoding)))["a"][-1] == cell


def test_json_lines_keep_the_keys_and_types_of_the_whole_file(saved, in_tiny_blocks):
    records = [{"whole": 1, "real": 1, "mixed": 1.234, "big": 1.5, "flag": None} for _ in range(30)]
    records += [{"late": "x", "real": 0.5, "mixed": "n/a", "big": 2**60 + 1, "flag": True}]
    path = saved("\n".join(map(json.dumps, records)))
    assert_frame_equal(in_tiny_blocks(path), as_frame(path))
    with pytest.raises(tw.TablewoodError, match="Line 32 is not valid JSON"):
        in_tiny_blocks(saved(path.read_text() + "\n{"))


@pytest.mark.parametrize("rows", [0, 60])
@pytest.mark.parametrize("packing", ["plain", "gzip", "zip"])
@pytest.mark.parametrize("form", ["parquet", "ipc", "csv"])
def test_every_format_and_packing_is_read_in_blocks(tmp_path, in_tiny_blocks, form, packing, rows):
    table = pl.DataFrame({"*": range(rows), "level": pl.Series(["a", "b", None] * (rows // 3), dtype=pl.Categorical)})
    getattr(table, f"write_{form}")(data := io.BytesIO())
    path = tmp_path / "[a]*"
    path.write_bytes(gzip.compress(data.getvalue()) if packing == "gzip" else data.getvalue())
    if packing == "zip":
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("table", data.getvalue())
    assert outcome(lambda: in_tiny_blocks(path, chunk=16)) == outcome(lambda: as_frame(path))
    assert as_frame(path).shape == table.shape


def test_the_first_block_comes_before_the_file_has_been_read(saved, monkeypatch):
    monkeypatch.setattr(saved_files, "CHUNK_BYTES", 1_000)
    blocks = Blocks(saved("a,b\n" + "1,2\n" * 25_000 + "ragged\n"))
    assert len(next(iter(blocks))) < 1_000
    assert 0 < blocks.share_read < 0.1


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="no named pipes")
def test_a_pipe_can_be_read_twice(tmp_path):
    os.mkfifo(path := tmp_path / "pipe")
    threading.Thread(target=path.write_text, args=["a,b\n1,x\n"], daemon=True).start()
    blocks = Blocks(path)
    assert [pl.concat(blocks).rows() for _ in range(2)] == [[("1", "x")]] * 2


def test_only_a_table_that_is_held_whole_has_a_largest_size(saved, monkeypatch):
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 100)
    path = saved(gzip.compress(ABOVE.encode()))
    assert sum(map(len, Blocks(path))) == 95
    with pytest.raises(tw.TablewoodError, match="unpacks to more than"):
        as_frame(path)


def test_a_line_without_end_is_refused(saved, in_tiny_blocks, monkeypatch):
    monkeypatch.setattr(limits, "MAX_LINE_BYTES", 1_000)
    with pytest.raises(tw.TablewoodError, match="a line longer than"):
        in_tiny_blocks(saved(ABOVE + "x" * 2_000))


TRAINED = {
    "whole": ["1", "2", "30"],
    "point": ["1.5", "2", "30"],
    "comma": ["1,5", "2", "30"],
    "grouped": ["1,500.5", "2", "30"],
    "percent": ["12%", "2%", "30%"],
    "date": ["2024-01-31", "2024-03-01", "2023-05-05"],
}
NUMBERS = [["7", "950", None, "1.200", "2.143"], ["7", None, "1,234"], ["7", "12"], ["1.234"]]
RARE = ["7", "12,5", "1.234,5", "1,234.5", "n/a"]
CELLS = {
    "percent": ([["0.12", None], [None]], ["12%", "12", None]),
    "date": ([["2024-01-31", "13/01/2024"]], ["01/13/2024", None]),
}


@pytest.mark.parametrize("seed", range(100))
def test_blocks_are_typed_as_the_whole_table_is(learn, seed):
    chance = random.Random(seed)
    kinds = chance.choices(list(TRAINED), k=2)
    schemas = [learn({f"c{place}": TRAINED[kind]})[0] for place, kind in enumerate(kinds)]
    schema = type(schemas[0])(("c0", "c1"), tuple(one.encoders[0] for one in schemas))
    columns = {}
    for place, kind in enumerate(kinds):
        usual, rare = CELLS.get(kind, (NUMBERS, RARE))
        columns[f"c{place}"] = cells = chance.choices(chance.choice(usual), k=9)
        cells[chance.randrange(9)] = chance.choice(rare)
    table = pl.DataFrame(columns, schema=dict.fromkeys(columns, pl.String))

    def in_blocks():
        typed = read_blocks_as_fitted(Blocks(table, rows=2), schema.readings, schema.input_columns, None)
        return np.concatenate([schema.encode(block) for _, block in typed])

    try:
        whole = schema.encode(table)
    except tw.TablewoodError:
        with pytest.raises(tw.TablewoodError):
            in_blocks()
    else:
        np.testing.assert_array_equal(in_blocks(), whole)


def test_a_decimal_comma_in_the_last_row_of_another_column_settles_the_first(learn):
    schema, _ = learn({"a": ["1,500.5", "2"], "b": ["1", "2"]})
    table = pl.DataFrame({"a": ["1,234"] + ["5"] * 9, "b": ["1"] * 9 + ["2,5"]})
    _, first = next(read_blocks_as_fitted(Blocks(table, rows=2), schema.readings, schema.input_columns, None))
    assert schema.encode(first)[0, 0] == 1.234


def test_whole_numbers_in_earlier_blocks_put_a_later_point_in_doubt(learn):
    schema, _ = learn({"a": [950, 1200]})
    blocks = [pl.DataFrame({"a": [950, 12]}), pl.DataFrame({"a": ["1.200"]})]
    with pytest.raises(tw.TablewoodError, match="decimals or for thousands"):
        list(read_blocks_as_fitted(blocks, schema.readings, schema.input_columns, None))
