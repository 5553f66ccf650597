"""What became of each column of the table."""

from tablewood.table.encoders.derived import derived_values
from tablewood.workflow.extent import extent, extent_of_numbers
from tablewood.workflow.framing.reading import Source
from tablewood.workflow.improving.recipe import Recipe
from tablewood.workflow.records import ColumnRole


def column_roles(source: Source, recipe: Recipe) -> tuple[ColumnRole, ...]:
    """The table's columns in their order, then the derived ones."""
    used = recipe.applied_to(source.predictors)
    roles: dict[str | None, str] = {source.time: "time", source.group: "group", source.weight: "weight"}
    roles |= {name: f"dropped: {why}" for name, why in recipe.dropped.items()}
    roles |= dict.fromkeys(used.columns, "used") | {source.target: "target"}
    found = []
    for name in source.typed.source_columns:
        if (column := source.typed.typed.get(name)) is None:
            found.append(ColumnRole(name, "not read", None, None, "ignored"))
        else:
            found.append(ColumnRole(name, column.reading.kind, *extent(column), roles.get(name, "ignored")))
    for name, formula in used.preparation.derived.items():
        if (values := derived_values(formula, used)) is not None:
            found.append(ColumnRole(name, "number", *extent_of_numbers(values), "derived"))
    return tuple(found)
