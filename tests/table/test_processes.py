"""Forked children and missing libraries, each in a fresh interpreter."""

import os
import subprocess
import sys

import pytest

FORKED = """
import os, signal, sys
import numpy as np, polars as pl
if sys.argv[1] == "used":
    pl.DataFrame({"a": [2, 1]}).select(pl.col("a").sort())
if os.fork() == 0:
    signal.alarm(30)
    import tablewood as tw
    from tablewood.table.target import read_labels
    print(read_labels(np.array(["b", "a"]), "y")[1])
    try:
        print(tw.read_table({"a": ["x", "y"]}).shape)
    except tw.TablewoodError as error:
        print(error)
else:
    os.wait()
"""
WITHOUT = """
import sys
sys.modules.update(dict.fromkeys(sys.argv[2:]))
import tablewood as tw
table = {"a": ["x", None, 3], 5: [1, 2, None]}
if "pandas" not in sys.argv:
    import pandas as pd
    table = pd.DataFrame(table).assign(s=["u", None, "v"], c=pd.Categorical(["u", None, "v"])).convert_dtypes()
print(tw.read_table(table).rows()[2][:2], tw.read_table(sys.argv[1]).shape)
"""


def run(program, *arguments):
    done = subprocess.run([sys.executable, "-c", program, *arguments], capture_output=True, text=True, timeout=60)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.parametrize(("parent", "expected"), [("unused", "(2, 1)"), ("used", '"spawn"')])
def test_a_forked_child_reads_a_table_or_says_why_not(parent, expected):
    output = run(FORKED, parent)
    assert "[1 0]" in output
    assert expected in output


@pytest.mark.parametrize("absent", [["pyarrow"], ["pyarrow", "pandas"]])
def test_tables_are_read_without_optional_libraries(absent, tmp_path):
    import polars as pl

    pl.DataFrame({"a": [1], "b": ["x"]}).write_excel(tmp_path / "book.xlsx")
    assert run(WITHOUT, str(tmp_path / "book.xlsx"), *absent).strip() == "('3', None) (1, 2)"
