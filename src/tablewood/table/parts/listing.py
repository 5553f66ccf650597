"""Which files a folder or a glob stands for."""

import glob
import os
import re
from pathlib import Path
from typing import NoReturn
from urllib.parse import unquote

from tablewood.errors import TablewoodError
from tablewood.notices import notify
from tablewood.table.parsing.words import natural_order, show

Levels = dict[str, str | None]  # the columns that a file's folders name, as in sales/year=2024/part-0.parquet

_TABLE_SUFFIXES = {".csv", ".tsv", ".parquet", ".parq", ".pq", ".feather", ".arrow", ".ipc", ".jsonl", ".ndjson"}
_TABLE_SUFFIXES |= {".xlsx", ".xlsm", ".xls", ".ods", ".part", ".gz", ".zip"}
_LOGS = {"_delta_log": "Delta Lake", ".hoodie": "Hudi", "metadata/*.metadata.json": "Iceberg"}
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"
_URL = re.compile(r"[a-z][a-z0-9]+:/")


def find_files(path: str | os.PathLike[str]) -> list[tuple[Path, Levels]]:
    """In natural order, and each once. Hidden files, markers such as _SUCCESS, and files of no bytes are not parts."""
    given = Path(os.path.expanduser(path))
    top = next((folder for folder in (given, *given.parents) if os.path.isdir(folder)), Path(given.anchor))
    found = _within(top) if top == given else _matching(top, given.relative_to(top), str(path).endswith(("/", os.sep)))
    found.sort(key=lambda file: natural_order(str(file)))
    try:  # Of the names of one file, such as that in a link "latest", the last whose folders name the most columns.
        named = sorted(found, key=lambda file: len(_levels(file)))
        files = set({os.path.realpath(file): file for file in named if file.stat().st_size}.values())
    except OSError as error:
        _refuse_unreadable(error)
    if not files:
        _refuse_nothing(path, top == given)
    return [(file, _levels(file.relative_to(top))) for file in dict.fromkeys(found) if file in files]


def _matching(top: Path, pattern: Path, only_folders: bool) -> list[Path]:
    """A hidden name counts only where the pattern spells out its beginning."""
    spelled = {part[0] for part in pattern.parts if _is_hidden(part)}
    matches = map(Path, glob.glob(str(pattern) + os.sep * only_folders, root_dir=top, recursive=True))
    shown, hidden = list[Path](), list[Path]()
    for match in matches:
        (hidden if any(_is_hidden(part) and part[0] not in spelled for part in match.parts) else shown).append(match)
    _tell_of(top, [match for match in hidden if _is_set_aside(match.name)])
    return [file for match in shown for file in (_within(top / match) if (top / match).is_dir() else [top / match])]


def _within(folder: Path) -> list[Path]:
    found, aside = list[Path](), list[Path]()
    for parent, folders, names in os.walk(folder, onerror=_refuse_unreadable, followlinks=True):
        _refuse_versioned(Path(parent))
        above = {os.path.realpath(one) for one in Path(parent, "_").parents}  # a link to these makes a circle
        folders[:] = [one for one in folders if not (_is_hidden(one) or os.path.realpath(Path(parent, one)) in above)]
        found += [Path(parent, name) for name in names if not _is_hidden(name)]
        aside += [Path(parent, name) for name in names if _is_set_aside(name)]
    tables = [file for file in found if file.suffix.lower() in _TABLE_SUFFIXES] or found
    _tell_of(folder, [*aside, *set(found) - set(tables)])
    return tables


def _tell_of(folder: Path, left_out: list[Path]) -> None:
    if names := sorted(file.name for file in left_out):
        notify(f"In {folder}, files that are not named like tables, or begin with _, are left out: {show(names)}.")


def _is_hidden(name: str) -> bool:
    """Excel marks a workbook as open by a file whose name begins with ~$."""
    return name.startswith((".", "~$")) or (name.startswith("_") and "=" not in name)


def _is_set_aside(name: str) -> bool:
    return name.startswith("_") and _is_hidden(name) and Path(name).suffix.lower() in _TABLE_SUFFIXES


def _levels(path: Path) -> Levels:
    pairs = (folder.split("=", 1) for folder in path.parts[:-1] if "=" in folder[1:])
    return {unquote(name): None if level == _NO_VALUE else unquote(level) for name, level in pairs}


def _refuse_versioned(folder: Path) -> None:
    for log, kind in _LOGS.items():
        if glob.glob(log, root_dir=folder):
            raise TablewoodError(
                f"{folder} is a table of {kind}, whose files also hold rows that were changed or deleted since. "
                "Open it with a reader of that format, such as polars.scan_delta or scan_iceberg, and give the result."
            )


def _refuse_unreadable(error: OSError) -> NoReturn:
    raise TablewoodError(f"Cannot read {error.filename}: {error.strerror}. Check the path.") from error


def _refuse_nothing(path: str | os.PathLike[str], is_folder: bool) -> NoReturn:
    problem = f"The folder {path} holds no table" if is_folder else f"No file matches {path}"
    if _URL.match(str(path)):
        raise TablewoodError(f"{problem}. Open a URL with polars.scan_parquet or with Dask, and give the result.")
    raise TablewoodError(f"{problem}. Check the path; the current folder is {os.getcwd()}.")
