"""However a command ends, it says so in a few lines and leaves every file whole."""

import errno
import itertools
import json
import os
import resource
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import tablewood as tw
from tablewood.atomic import all_or_none, write_atomically
from tablewood.table import writing

pytestmark = pytest.mark.filterwarnings("ignore::tablewood.TablewoodWarning")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit sales.csv --target prise --out prices", "Did you mean 'price'"),
        ("fit absent.csv --target price --out other", "absent.csv"),
        ("fit prices --target price", "Cannot read"),
        ("fit sales.csv --target price --kind state --out other", "COLUMN=KIND"),
        ("fit sales.csv --target price --kind state=colour", "'colour'"),
        ("fit sales.csv --target price --effort hard", "--effort hard is not allowed"),
        ("fit sales.csv --target price --budget soon", "--budget"),
        ("fit sales.csv --target price --preparation new.csv", "new.csv is not JSON"),
        ("fit sales.csv --target price --preparation absent.json", "absent.json: No such file"),
        ("fit sales.csv --target price --out sales.csv", "not a folder"),
        ("fit prices/model.tw --target price --out prices", "never overwritten"),
        ("fit sales.csv", "--target"),
        ("fitt sales.csv", "Did you mean 'fit'"),
        ("predict prices new.csv --out prices/../new.csv", "never overwritten"),
        ("predict prices new.csv --out soft.csv", "never overwritten"),
        ("predict prices soft.csv --out hard.csv", "never overwritten"),
        ("predict prices new.csv --out prices/model.tw", "never overwritten"),
        ("predict prices new.csv --out prices", "not a file"),
        ("predict prices new.csv --out -", "not a file"),
        ("predict prices new.csv --out p.xlsx", "writes CSV"),
        ("predict prices new.csv --out p.csv.bz2", "writes CSV"),
        ("predict prices new.csv --out prices/report.html", "writes CSV"),
        ("predict prices ~absent.csv --out p.csv", "No such file"),
        ("predict prices new.csv --out " + "x" * 300, "Cannot write"),
        ("predict prices new.csv --out a/b/p.csv --keep saleidd", "Did you mean 'sale_id'"),
        ("predict prices new.csv --out p.csv --probabilities", "give --interval 0.9"),
        ("predict prices new.csv --out p.csv --interval 90", "between 0 and 1"),
        ("predict cabs new.csv --out p.csv --interval 0.9", "Give --probabilities"),
        ("predict new.csv new.csv --out p.csv", "not a tablewood model"),
        ("predict . new.csv --out p.csv", "model.tw"),
        ("evaluate prices new.csv --metric auc", "does not suit"),
        ("evaluate prices new.csv --target hours", "predicts from 'hours'. Name the column that holds its target"),
        ("explain prices new.csv --method permutation --target hours", "predicts from 'hours'"),
        ("explain prices new.csv --row 0", "counted from 1"),
        ("explain prices new.csv --row 61", "has 60 rows"),
        ("explain prices --row 1", "Name the table"),
        ("explain prices --method permutation", "needs rows"),
        ("drift sales.csv", "--time"),
    ],
    ids=lambda value: value[:60],
)
def test_a_mistake_gives_a_few_lines_and_changes_no_file(run, files, line, message):
    os.symlink("new.csv", "soft.csv")
    os.link("new.csv", "hard.csv")
    before, done = files(), run(line)
    assert done.status in (1, 2)
    assert message in done.err
    assert len(done.err.splitlines()) <= 2
    assert (done.out, files()) == ("", before)
    in_json = run(f"{line} --json").json
    assert (message in in_json["error"], in_json["status"]) == (True, done.status)


@pytest.mark.parametrize(("last", "message"), [("1,2", "Line 602 has 2 cells"), (",,old,,,,,", "has 'old'")])
def test_a_fault_in_the_last_block_leaves_the_earlier_output(run, files, small_blocks, last, message):
    Path("bad.csv").write_text(Path("sales.csv").read_text() + last)
    Path("p.csv").write_text("earlier")
    before, done = files(), run("predict cabs bad.csv --out p.csv")
    assert (done.status, message in done.err, files()) == (1, True, before)


def test_a_folder_that_cannot_be_written_is_refused_before_the_fit(run, monkeypatch):
    def deny(**options):
        raise PermissionError(errno.EACCES, "Permission denied")

    monkeypatch.setattr("tempfile.TemporaryFile", deny)  # permissions do not bind root
    monkeypatch.setattr(tw, "fit", pytest.fail)
    assert "Permission denied" in run("fit sales.csv --target price --out other").err


@pytest.mark.parametrize(
    "line", ["predict prices sales.csv --out p.csv", "fit new.csv --target price --effort quick --out prices"]
)
def test_a_disk_that_fills_up_changes_nothing(run, files, small_report, line):
    assert run(line).status == 0
    before, limits = files(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(
        resource.RLIMIT_FSIZE, (Path(line.split()[-1] + "/model.tw" * ("fit" in line)).stat().st_size // 2, limits[1])
    )
    try:
        done = run(line)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (done.status, "Nothing was changed" in done.err, files()) == (1, True, before)


@pytest.mark.parametrize("folder", ["prices", "new/folder"])
@pytest.mark.parametrize(("line", "last"), [("fit new.csv --target price", 3), ("demo --rows 12", 4)])
def test_a_failure_of_the_last_file_leaves_all_the_others_as_they_were(run, files, monkeypatch, line, last, folder):
    def sync(descriptor):
        if next(calls) == last:
            raise OSError(errno.ENOSPC, "No space left on device")

    calls = itertools.count(1)
    monkeypatch.setattr(os, "fsync", sync)
    before, done = files(), run(f"{line} --effort quick --out {folder}")
    assert (done.status, "Nothing was changed" in done.err, files()) == (1, True, before)


def test_an_interrupt_among_the_renames_leaves_no_mixed_folder(tmp_path, monkeypatch):
    def rename(draft, final):
        os.replace(draft, final)
        raise KeyboardInterrupt

    def write():
        with all_or_none(paths):
            for path in paths:
                with write_atomically(path) as file:
                    file.write(b"new")

    paths = [tmp_path / name for name in "abc"]
    monkeypatch.setattr(Path, "replace", rename)
    with pytest.raises(KeyboardInterrupt):
        write()
    assert [path.read_text() for path in tmp_path.iterdir()] == ["new"] * 3


def test_a_script_gets_its_object_even_from_a_fault_of_ours(run, monkeypatch, capsys):
    monkeypatch.setattr(tw, "check", lambda *table, **options: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        run("check sales.csv --json")
    assert json.loads(capsys.readouterr().out)["status"] == 1


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize(
    "line", ["predict cabs sales.csv --out out/p.csv", "fit new.csv --target price --effort quick --out prices"]
)
def test_a_signal_in_the_middle_of_writing_is_quiet_and_changes_nothing(
    run, files, small_report, monkeypatch, line, number
):
    def interrupt(*arguments, **options):
        assert any(path.suffix == ".part" for path in files())
        signal.raise_signal(number)

    monkeypatch.setattr(writing, "_safe", interrupt)
    monkeypatch.setattr("zipfile.ZipFile.writestr", interrupt)
    before, handler = files(), signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        status = run(line).status
    except SystemExit as stop:
        status = stop.code
    finally:
        signal.signal(signal.SIGINT, handler)
    assert (status, files()) == (128 + number, before)
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL


def test_a_closed_pipe_is_quiet_and_costs_no_file(run):
    reading, writing_end = os.pipe()
    os.close(reading)
    line = [sys.executable, "-m", "tablewood", "predict", "cabs", "sales.csv", "--out", "p.csv", "--json"]
    done = subprocess.run(line, stdout=writing_end, stderr=subprocess.PIPE, text=True)
    os.close(writing_end)
    assert (done.returncode, done.stderr) == (141, "")
    assert len(Path("p.csv").read_text().splitlines()) == 601
