"""The commands that start from a table."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import tablewood as tw
from tablewood.cli import options
from tablewood.cli.running import Answer, progress
from tablewood.cli.wording import quoted

_DEMO_ROWS_TO_TRY = 1_000


def demo(
    rows: Annotated[int | None, Option(metavar="N", min=1, help="The size of the table; small, unless given.")] = None,
    out: options.Folder = Path("tablewood-demo"),
    effort: options.Effort = "standard",
    threads: options.Threads = None,
    seed: options.Seed = 0,
    json: options.Json = False,
) -> Answer:
    """Try it all on a made-up table of machinery auctions."""
    from tablewood.atomic import all_or_none, check_outputs
    from tablewood.demo.truths import TARGET, TIME, TOUR_SIZE
    from tablewood.table.writing import write_csv
    from tablewood.workflow.study import saved_files

    assert out is not None
    rows, new = rows or TOUR_SIZE, out / "demo_rows.csv"
    check_outputs(outputs := [*saved_files(out), new])
    given: Any = {"time": TIME, "metric": "rmsle", "effort": effort, "n_jobs": threads, "random_state": seed}
    study = tw.fit(tw.demo_table(rows, seed, leak=True), TARGET, progress=progress, **given)
    with all_or_none(outputs):
        answer = _saved(study, out)
        write_csv(tw.demo_table(rows, seed + 1).head(_DEMO_ROWS_TO_TRY), new)
    files = f"{quoted(out)} {quoted(new)}"
    tries = [f"explain {files} --row 3", f"evaluate {files}", f"predict {files} --out p.csv"]
    closing = "\n".join([answer.closing, "", "Next, try:", *(f"  tablewood {line}" for line in tries)])
    return answer._replace(values=lambda: answer.values() | {"demo_rows": str(new)}, closing=closing)


def fit(
    table: options.Table,
    target: Annotated[str, options.column("The column to predict.")],
    out: options.Folder = None,
    time: Annotated[str | None, options.column("Validate on the latest rows by this column.")] = None,
    group: options.Group = None,
    weight: options.Weight = None,
    valid: Annotated[Path | None, Option(metavar="TABLE", help="Validate on this second file.")] = None,
    metric: options.Metric = None,
    task: options.Task = None,
    ignore: options.Ignore = None,
    keep: options.Keep = None,
    skip: Annotated[
        list[str] | None,
        Option(
            metavar="STEP",
            help="Leave out a step: time, duplicates, placeholders, derive, drift, simplify or recent. Repeatable.",
        ),
    ] = None,
    effort: options.Effort = "standard",
    budget: Annotated[float | None, Option(metavar="SECONDS", help="Leave out steps that would overrun this.")] = None,
    kind: options.Kinds = None,
    date_order: options.DateOrder = None,
    preparation: options.Preparation = None,
    sheet: options.Sheet = None,
    memory: options.Memory = None,
    scheduler: options.Scheduler = None,
    threads: options.Threads = None,
    seed: options.Seed = 0,
    json: options.Json = False,
) -> Answer:
    """Fit a model, validate it, and write a report."""
    _check_folder(out, [table, valid, preparation])
    given: Any = {"time": time, "group": group, "weight": weight, "ignore": ignore, "keep": keep, "skip": skip}
    given |= {"valid": valid, "metric": metric, "task": task, "effort": effort, "budget": budget}
    given |= options.reading(kind, date_order, preparation, sheet)
    with options.located(table, scheduler, memory, sheet) as rows:
        study = tw.fit(rows, target, memory=memory, progress=progress, n_jobs=threads, random_state=seed, **given)
    return _saved(study, out)


def check(
    table: options.Table,
    target: Annotated[str | None, options.column("The column to predict; needed to find leaks.")] = None,
    time: Annotated[str | None, options.column("Look for drift along this column.")] = None,
    group: options.Group = None,
    weight: options.Weight = None,
    metric: options.Metric = None,
    task: options.Task = None,
    ignore: options.Ignore = None,
    keep: options.Keep = None,
    kind: options.Kinds = None,
    date_order: options.DateOrder = None,
    preparation: options.Preparation = None,
    sheet: options.Sheet = None,
    memory: options.Memory = None,
    scheduler: options.Scheduler = None,
    threads: options.Threads = None,
    seed: options.Seed = 0,
    json: options.Json = False,
) -> Answer:
    """Show how a table is read, and what is wrong with it."""
    from tablewood.cli.views.table import check_view

    progress("Checking the table")
    given: Any = {"time": time, "group": group, "weight": weight, "ignore": ignore, "keep": keep}
    given |= options.reading(kind, date_order, preparation, sheet)
    with options.located(table, scheduler, memory, sheet) as rows:
        found = tw.check(
            rows, target, metric=metric, task=task, memory=memory, n_jobs=threads, random_state=seed, **given
        )
    return Answer(found.summary, lambda: check_view(found))


def drift(
    old: Annotated[Path, Argument(metavar="TABLE", help=options.TABLE_HELP)],
    new: Annotated[Path | None, Argument(metavar="[NEW]", help="A later table with the same columns.")] = None,
    time: Annotated[str | None, options.column("Without NEW, compare the latest fifth by this column.")] = None,
    ignore: options.Ignore = None,
    kind: options.Kinds = None,
    date_order: options.DateOrder = None,
    sheet: options.Sheet = None,
    threads: options.Threads = None,
    seed: options.Seed = 0,
    json: options.Json = False,
) -> Answer:
    """Find the columns in which new rows differ from old ones."""
    from tablewood.cli.views.table import drift_values, drift_view
    from tablewood.table.preparation import as_preparation
    from tablewood.table.typed import type_table

    progress("Comparing the rows")
    preparation = as_preparation(None, options.reading(kind, None, None, None)["kinds"], date_order)
    table = type_table(old, preparation, sheet=sheet)
    found = tw.drift(table, new, time=time, ignore=ignore or (), n_jobs=threads, random_state=seed)
    return Answer(lambda: drift_values(found) | {"notices": table.notices}, lambda: drift_view(found, table.notices))


def _check_folder(out: Path | None, inputs: list[Path | None]) -> None:
    from tablewood.atomic import check_outputs
    from tablewood.workflow.study import saved_files

    check_outputs(() if out is None else saved_files(out), inputs)


def _saved(study: "tw.Study", out: Path | None) -> Answer:
    from tablewood.cli.views.study import study_view

    files: dict[str, str] = {}
    closing = "Nothing was saved. For the model and its report, add --out FOLDER."
    if out is not None:
        progress("Writing the report")
        files = {path.stem: str(path) for path in study.save(out)}
        closing = "\n".join(f"{name.title():9}{files[name]}" for name in ("report", "model", "summary"))
    return Answer(lambda: study.summary() | {"files": files}, lambda: study_view(study), closing)
