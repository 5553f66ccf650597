"""Help, progress, and remedies in the command's own words."""

import io
import re
import shlex
import subprocess
import sys
import time

import pytest
import typer
from rich.console import Console

from tablewood.cli import progress, terminal
from tablewood.cli.app import app
from tablewood.cli.wording import for_the_shell

COMMANDS = typer.main.get_command(app).commands


def test_help_loads_no_heavy_library():
    line = [sys.executable, "-X", "importtime", "-m", "tablewood", "--help"]
    done = subprocess.run(line, capture_output=True, text=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert (done.returncode, "typer" in loaded) == (0, True)
    assert not loaded & {"numpy", "polars", "numba", "sklearn", "scipy", "rich"}


@pytest.mark.parametrize("line", ["evaluate cabs new.csv", "fit new.csv --target price"])
def test_a_command_leaves_out_what_its_libraries_do_not_need_until_it_is_wanted(prepared, line):
    script = f"""
import sys
from tablewood.cli import app, run
assert run(app, {line.split()}) == 0
assert not {{"scipy.stats", "pandas", "sklearn.model_selection"}} & set(sys.modules)
import pandas, sklearn.model_selection
from sklearn.utils.fixes import _mode
assert _mode([1, 2, 2])[0] == 2
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=prepared, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_json_and_examples_that_parse(run, name):
    shown = run(f"{name} --help").out
    examples = re.findall(rf"^ +tablewood {name}(.*)", shown, re.MULTILINE)
    assert examples
    assert "--json" in shown
    assert max(map(len, shown.splitlines())) <= 80
    for example in examples:
        COMMANDS[name].make_context(name, shlex.split(example))


@pytest.mark.parametrize(
    ("python", "shell"),
    [
        ('Undo with keep=["a", "it\'s $b"].', "Undo with --keep a --keep 'it'\"'\"'s $b'."),
        ("give kinds= / --kind 'a b=text'.", "give --kind 'a b=text'."),
        ("with kinds={'a b': 'text'} / --kind 'a b=text'.", "with --kind 'a b=text'."),
        (
            "kinds={'a': 'decimal-point'} or 'decimal-comma' / --kind 'a=decimal-comma'.",
            "--kind a=decimal-point or --kind a=decimal-comma.",
        ),
        ("give date_order='day-first' / --date-order day-first; or", "give --date-order day-first; or"),
        ("so no date_order= / --date-order fits.", "so no --date-order fits."),
        ("name a column in time=.", "name a column in --time."),
        ("The model's column has 'a time=5', 'keep=' and \"it's a task=\".", None),
        ("Cannot read data/group=1/part.csv or time=noon.csv", None),
    ],
)
def test_remedies_name_options_and_leave_the_users_text_alone(python, shell):
    assert for_the_shell(python) == (shell or python)


def test_progress_estimates_the_time_left(monkeypatch):
    now = [100.0]
    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    line = progress.ProgressLine()
    line("Predicting", 0.0)
    now[0] += 10
    line("Predicting", 0.25)
    now[0] += 2
    console = Console(file=io.StringIO(), width=80)
    console.print(line.line())
    assert "Predicting  25%  12 s, about 28 s left" in console.file.getvalue()


@pytest.mark.parametrize(("on_terminal", "delay", "is_shown"), [(True, 0, True), (True, 60, False), (False, 0, False)])
def test_progress_is_only_for_a_terminal_and_for_long_work(monkeypatch, on_terminal, delay, is_shown):
    stderr = io.StringIO()
    monkeypatch.setattr(stderr, "isatty", lambda: on_terminal)
    monkeypatch.setattr(sys, "stderr", stderr)
    monkeypatch.setattr(progress, "DELAY", delay)
    monkeypatch.setenv("TERM", "xterm")
    line = progress.ProgressLine()
    with line.showing():
        line("Counting", 0.5)
        for _ in range(500 if is_shown else 10):
            if "Counting" in stderr.getvalue():
                break
            time.sleep(0.02)
    assert ("Counting" in stderr.getvalue(), bool(stderr.getvalue())) == (is_shown, is_shown)


def test_a_terminal_without_unicode_gets_escapes(monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "ascii"))
    terminal.show([terminal.text("café")])
    assert sys.stdout.buffer.getvalue() == b"caf\\xe9\n"
