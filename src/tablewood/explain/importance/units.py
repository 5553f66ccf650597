"""What is ranked: columns, groups of columns, or the parts of a column."""

from collections.abc import Mapping
from typing import Any

from tablewood.errors import TablewoodError
from tablewood.explain.changes.formulas import derived_columns
from tablewood.explain.changes.shuffles import Unit, column_units
from tablewood.explain.changes.tables import is_list, name_column
from tablewood.explain.schema_columns import SchemaColumns
from tablewood.explain.subject import Subject


def choose_units(subject: Subject, X: Any, groups: Any, parts: Any) -> list[Unit]:
    """Each column that is in no group and is not opened; then the groups; then the parts."""
    units = {unit.name: unit for unit in column_units(subject, X)}
    grouped = [_group(name, members, units) for name, members in _read_groups(groups).items()]
    opened, pieces = _open(subject, parts, list(units))
    taken = {*opened, *(name for unit in grouped for name in unit.columns)}
    chosen = [*(unit for name, unit in units.items() if name not in taken), *grouped, *pieces]
    names = [unit.name for unit in chosen]
    if twice := [unit.name for unit in grouped if names.count(unit.name) > 1]:
        raise TablewoodError(f"The group {twice[0]!r} has the name of a column outside it. Give it another name.")
    return chosen


def _read_groups(groups: Any) -> dict[str, Any]:
    are_unnamed = isinstance(groups, (list, tuple))
    lists: Any = groups if are_unnamed else groups.values() if isinstance(groups, Mapping) else [None]
    if groups is not None and not all(is_list(members) and len(members) for members in lists):
        raise TablewoodError(
            f"groups={groups!r:.60} is not allowed. It takes a dict from each group's name to a list of columns, "
            "or a list of such lists."
        )
    if are_unnamed:
        return {" + ".join(map(str, members)): members for members in groups}
    return {str(name): members for name, members in (groups or {}).items()}


def _group(name: str, members: Any, units: dict[str, Unit]) -> Unit:
    columns = tuple(dict.fromkeys(name_column(member, units) for member in members))
    return Unit(name, columns, tuple(sorted({feature for column in columns for feature in units[column].features})))


def _open(subject: Subject, parts: Any, columns: list[str]) -> tuple[set[str], list[Unit]]:
    """The columns that `parts` names, and a unit for each of their features."""
    if parts is False or parts is None:
        return set(), []
    if subject.is_plain or not isinstance(subject.reader, SchemaColumns):
        raise TablewoodError(
            "parts= opens a column into the features that tablewood made of it, and this model reads each column "
            "as it is. Leave it out, or fit a tablewood model on the table."
        )
    schema, derived = subject.reader.schema, list(derived_columns(subject))
    if parts is True:
        opened = {*derived, *(encoder.name for encoder in schema.encoders if encoder.reading.kind == "date")}
    else:
        names = parts if is_list(parts) else [parts]
        opened = {name_column(name, [*columns, *derived]) for name in names}
    pieces = [Unit(one.name, (), (index,)) for index, one in enumerate(schema.features) if one.column in opened]
    return {column for column in opened if any(one.column == column for one in schema.features)}, pieces
