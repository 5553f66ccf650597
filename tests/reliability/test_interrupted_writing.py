"""A process that is killed, or a disk that fills, leaves the earlier files whole and no growing pile of drafts."""

import os
import pickle
import signal
import subprocess
import sys
import time

import pytest

import tablewood as tw
from tablewood.atomic import write_atomically

resource = pytest.importorskip("resource")
pytestmark = pytest.mark.filterwarnings("ignore::tablewood.TablewoodWarning")

# Each writes into the current folder.
WRITERS = {
    "model": "study.model.save('model.tw')",
    "study": "study.save('.')",
    "report": "study.report('report.html')",
    "predictions": "tw.write_predictions(study.model, rows, 'predictions.csv')",
}
EARLIER = dict.fromkeys(("model.tw", "summary.json", "report.html", "predictions.csv"), b"earlier")

# The system ends a process at the very write that passes this limit, with no chance to tidy up.
KILLED_AT_A_SIZE = """
import os, pickle, resource, signal, sys
import tablewood as tw
study, rows = pickle.load(sys.stdin.buffer)
os.chdir(sys.argv[1])
signal.signal(signal.SIGXFSZ, lambda *_: os.kill(os.getpid(), signal.SIGKILL))
resource.setrlimit(resource.RLIMIT_FSIZE, (int(sys.argv[3]), resource.getrlimit(resource.RLIMIT_FSIZE)[1]))
exec(sys.argv[2])
"""
WAITS_WHILE_WRITING = """
import sys
from tablewood.atomic import write_atomically
with write_atomically(sys.argv[1]) as file:
    file.write(b"slow")
    print(flush=True)
    sys.stdin.read()
"""


@pytest.fixture(scope="module")
def names():
    rows = tw.demo_table(300).select("price", "year_made", "product_group", "weight_kg")
    return {"tw": tw, "rows": rows, "study": tw.fit(rows, "price", effort="quick", n_jobs=1)}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    for name, content in EARLIER.items():
        (tmp_path / name).write_bytes(content)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def largest_written(writer, names, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(elsewhere := tmp_path_factory.mktemp("whole"))
        eval(WRITERS[writer], names)
    return max(map(len, contents(elsewhere).values()))


@pytest.mark.parametrize("writer", WRITERS)
def test_a_full_disk_is_named_and_changes_nothing(writer, names, folder, tmp_path_factory):
    size, limits = largest_written(writer, names, tmp_path_factory), resource.getrlimit(resource.RLIMIT_FSIZE)
    for room in (0, size // 2, size - 40):
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
        try:
            with pytest.raises(tw.TablewoodError, match=r"Cannot write .*File too large"):
                eval(WRITERS[writer], names)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert contents(folder) == EARLIER


@pytest.mark.parametrize("writer", WRITERS)
def test_a_kill_changes_nothing_and_the_next_write_clears_its_drafts(writer, names, folder, tmp_path_factory):
    size = largest_written(writer, names, tmp_path_factory)
    line = [sys.executable, "-B", "-c", KILLED_AT_A_SIZE, folder, WRITERS[writer], str(size - 40)]
    done = subprocess.run(line, input=pickle.dumps((names["study"], names["rows"])), capture_output=True)
    assert done.returncode == -signal.SIGKILL, done.stderr
    left = contents(folder)
    assert {name: left.pop(name) for name in EARLIER} == EARLIER
    assert max(map(len, left.values())) == size - 40
    eval(WRITERS[writer], names)
    assert contents(folder).keys() == EARLIER.keys()


def test_the_draft_of_a_living_process_is_left_alone(tmp_path):
    line = [sys.executable, "-c", WAITS_WHILE_WRITING, tmp_path / "slow"]
    with subprocess.Popen(line, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as slow:
        slow.stdout.readline()
        with write_atomically(tmp_path / "quick") as file:
            file.write(b"quick")
    assert contents(tmp_path) == {"slow": b"slow", "quick": b"quick"}


def test_a_draft_from_another_machine_is_removed_after_a_day_and_other_files_never(tmp_path):
    hours = {f".tablewood-00000000-999999999-{age:08}.part": age for age in (23, 25)} | {".download.part": 99}
    for name, age in hours.items():
        (tmp_path / name).touch()
        os.utime(tmp_path / name, (time.time() - age * 3600,) * 2)
    with write_atomically(tmp_path / "new"):
        pass
    assert {hours.get(name, 0) for name in contents(tmp_path)} == {0, 23, 99}


def test_a_read_only_file_is_not_replaced(names, folder, monkeypatch):
    (folder / "model.tw").chmod(0o444)
    if os.geteuid() == 0:  # who may write anything
        monkeypatch.setattr(os, "access", lambda path, _: bool(os.stat(path).st_mode & 0o200))
    for writer in ("model", "study"):
        with pytest.raises(tw.TablewoodError, match="read-only"):
            eval(WRITERS[writer], names)
    assert contents(folder) == EARLIER


@pytest.mark.parametrize("path", [None, sys.stdout, "", "new/", "a\0b", "model.tw/inside.tw"], ids=type)
def test_what_is_not_the_path_of_a_file_is_refused(path, names, folder):
    with pytest.raises(tw.TablewoodError, match="Cannot write"):
        names["study"].model.save(path)
    assert contents(folder) == EARLIER
