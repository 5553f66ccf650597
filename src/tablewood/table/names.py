"""Column names: making them unique, and finding the one that a user or a model means."""

import difflib
import re
from collections.abc import Iterable, Sequence
from typing import Any

from tablewood.errors import TablewoodError
from tablewood.table.parsing.words import fold, show, valid_text

_JOINERS = re.compile(r"[ _-]")
_UNNAMED = re.compile(r"Unnamed: \d+(\.\d+)?")


def unique_names(names: Iterable[Any]) -> list[str]:
    """Blank and repeated names are replaced as pandas does it, so that a file has the same names in both."""
    given = ["" if name is None else valid_text(str(name)) for name in names]
    taken, result, repeats = set(given), [], dict[str, int]()
    if len(taken) == len(given) and all(map(str.strip, given)):
        return given
    for position, name in enumerate(given):
        if not name.strip():  # it gives way to a column that has this name already
            name, attempt = f"Unnamed: {position}", 0
            while name in taken:
                name = f"Unnamed: {position}.{(attempt := attempt + 1)}"
        base = name
        if base in repeats:
            while name in taken:
                repeats[base] += 1
                name = f"{base}.{repeats[base]}"
        repeats.setdefault(base, 0)
        taken.add(name)
        result.append(name)
    return result


def find_column(name: Any, names: Iterable[str]) -> str:
    """The one of `names` that `name` means."""
    name, names = str(name), list(names)
    if not name.strip() and len(blank := unnamed(names)) == 1:
        return blank[0]
    found = _matches([name], names, [name])
    if name not in found:
        raise TablewoodError(
            f"There is no column {name!r}.{_suggestion(name, names)} The columns are {show(names, 20)}."
        )
    return found[name]


def match_columns(needed: Sequence[str], fitted: Sequence[str], names: Sequence[str]) -> list[str]:
    """For each column that a model needs, its name in a new table."""
    if (used := unnamed(needed)) and (moved := [name for name in unnamed(names) if name not in fitted]):
        raise TablewoodError(
            f"The model uses a column without a name, {used[0]!r}, which is known only by its position. This table "
            f"has one at another position, {moved[0]!r}. Put the columns as they stood, or name them and refit."
        )
    found = _matches(needed, names, fitted)
    if missing := [name for name in needed if name not in found]:
        spare = list(set(names).difference(fitted, found.values()))
        raise TablewoodError(
            f"The table lacks {len(missing)} of the columns that the model uses: {show(missing, len(missing))}."
            f"{_suggestion(missing[0], spare)} Add or rename them; a column may be empty."
        )
    return [found[name] for name in needed]


def unnamed(names: Iterable[str]) -> list[str]:
    return list(filter(_UNNAMED.fullmatch, names))


def simplest(name: str) -> str:
    """The same for any two names that could match."""
    return _JOINERS.sub("", fold(name))


def _matches(wanted: Sequence[str], names: Sequence[str], fitted: Sequence[str]) -> dict[str, str]:
    present = set(names)
    found = {name: name for name in wanted if name in present}
    present.difference_update(fitted)  # a column by the exact name of one fitted column never stands in for another
    for simplify in (fold, simplest):
        if len(found) == len(wanted):
            break
        spare: dict[str, list[str]] = {}
        for name in sorted(present.difference(found.values())):
            spare.setdefault(simplify(name), []).append(name)
        for name in wanted:
            if name not in found and (candidates := spare.pop(simplify(name), None)):
                if len(candidates) > 1:
                    raise TablewoodError(f"The column {name!r} could be any of {show(candidates)}. Use the exact name.")
                found[name] = candidates[0]
    return found


def _suggestion(name: str, names: Sequence[str]) -> str:
    folded = {fold(other): other for other in names}
    nearest = difflib.get_close_matches(fold(name), folded, n=1)
    return f" Did you mean {folded[nearest[0]]!r}?" if nearest else ""
