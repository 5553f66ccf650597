"""Column names: making them unique, and finding the one that a user or a model means."""

import difflib
import re
from collections.abc import Iterable, Sequence
from typing import Any

from tablewood.errors import TablewoodError
from tablewood.table.parsing.words import fold, show, valid_text

_JOINERS = re.compile(r"[ _-]")
_UNNAMED = re.compile(r"Unnamed: \d+")


def unique_names(names: Iterable[Any]) -> list[str]:
    """Blank and repeated names are replaced as pandas does it, so that a file has the same names in both."""
    given = ["" if name is None else valid_text(str(name)) for name in names]
    taken, result, repeats = set(given), [], dict[str, int]()
    for position, name in enumerate(given):
        base = name = name if name.strip() else f"Unnamed: {position}"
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
    found = _matches([name], names)
    if name not in found:
        raise TablewoodError(
            f"There is no column {name!r}.{_suggestion(name, names)} The columns are {show(names, 20)}."
        )
    return found[name]


def match_columns(needed: Sequence[str], fitted: Sequence[str], names: Sequence[str]) -> list[str]:
    """For each column that a model needs, its name in a new table."""
    # A column that goes by the exact name of one fitted column never stands in for another.
    others = set(fitted).difference(needed)
    names = [name for name in names if name not in others]
    found = _matches(needed, names)
    if missing := [name for name in needed if name not in found]:
        spare = list(set(names).difference(found.values()))
        raise TablewoodError(
            f"The table lacks {len(missing)} of the columns that the model uses: {show(missing, len(missing))}."
            f"{_suggestion(missing[0], spare)} Add or rename them; a column may be empty."
        )
    return [found[name] for name in needed]


def simplest(name: str) -> str:
    """The same for any two names that could match."""
    return _JOINERS.sub("", fold(name))


def _matches(wanted: Sequence[str], names: Sequence[str]) -> dict[str, str]:
    present = set(names)
    found = {name: name for name in wanted if name in present}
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
    # Polars keeps a blank name, which every other source replaces.
    if "" in wanted and "" not in found:
        unnamed = list(filter(_UNNAMED.fullmatch, present.difference(found.values())))
        found |= {"": unnamed[0]} if len(unnamed) == 1 else {}
    elif "" in present and "" not in found.values():
        unnamed = [name for name in wanted if name not in found and _UNNAMED.fullmatch(name)]
        found |= {unnamed[0]: ""} if len(unnamed) == 1 else {}
    return found


def _suggestion(name: str, names: Sequence[str]) -> str:
    folded = {fold(other): other for other in names}
    nearest = difflib.get_close_matches(fold(name), folded, n=1)
    return f" Did you mean {folded[nearest[0]]!r}?" if nearest else ""
