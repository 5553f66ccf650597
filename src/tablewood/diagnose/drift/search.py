"""`tw.drift`: a forest tells old rows from new, its important columns are removed, and it tries again."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tablewood.diagnose.drift.result import Drift, Round
from tablewood.diagnose.drift.shift import Shift, describe_shift
from tablewood.diagnose.drift.sides import Sides, pair_tables, split_by_time
from tablewood.diagnose.fields import Field, time_column
from tablewood.diagnose.finding import Finding, Severity
from tablewood.diagnose.scout import Scout
from tablewood.diagnose.source import open_source
from tablewood.engine.impurity import impurity_decreases
from tablewood.errors import TablewoodError
from tablewood.explain.changes.sampling import generator
from tablewood.models.extrapolation.proxies import directions
from tablewood.models.metrics import auc
from tablewood.models.settings import thread_count
from tablewood.table.parsing.words import show

_NOTICEABLE = 0.54  # the AUC of one column
_NOVEL = 0.01
_TELLING = 0.6  # the AUC of a forest on columns that each look unchanged
_ROUNDS = 3  # of removing the strongest columns, before all that moved go at once
_JOINT_ROUNDS = 2
_ENOUGH_ROWS = 30


def drift(
    old: Any,
    new: Any = None,
    *,
    time: str | None = None,
    ignore: str | Sequence[str] = (),
    n_jobs: int | None = None,
    random_state: Any = 0,
) -> Drift:
    """Find the columns that tell new rows from old ones, and say how each has changed.

    Args:
        new: another table, which is read as `old` was. Columns are matched by name.
        time: the column that says when each row happened; it is not compared. Without `new`, the latest fifth of the
            rows is compared with those before it.
        ignore: columns not to compare, such as the target.
    """
    if new is None and time is None:
        raise TablewoodError("Drift compares two sets of rows. Give a second table, or name a column in time=.")
    table, threads, random = open_source(old), thread_count(n_jobs), generator(random_state)
    time = None if time is None else time_column(table, time).name
    sides = split_by_time(table, str(time), ignore, random) if new is None else pair_tables(table, new, ignore, random)
    clock = next((field for field in sides.fields if field.name == time), None)
    fields = {field.name: field for field in sides.fields if field is not clock and field.varies}
    shifts = {name: Shift(field, sides.is_new, len(fields)) for name, field in fields.items()}
    moved = [name for name, one in shifts.items() if one.is_real and (one.auc >= _NOTICEABLE or one.novel >= _NOVEL)]
    moved.sort(key=lambda name: -round(shifts[name].auc, 3))
    scout = Scout(sides.is_new.astype(np.float64), 2, int(random.integers(2**32)), threads)
    rounds = _without_idle_rounds(_peel(fields, moved, scout), moved)
    joint = [name for one in rounds for name in one.removed if name not in moved]
    proxies = _proxies([fields[name] for name in moved], shifts, clock, sides.is_new)
    findings = [_finding(fields[name], shifts[name], sides, name in proxies) for name in moved]
    findings += [_joint_finding(name, shifts[name]) for name in joint]
    for name, why in sides.unreadable:
        findings.append(Finding("drift", (name,), f"The new table cannot be read as the old one was. {why}", "high"))
    columns, remarks = (*moved, *joint), tuple(_remarks(sides, time))
    return Drift(tuple(findings), columns, proxies, tuple(rounds), *sides.rows, sides.missing, sides.extra, remarks)


def _peel(fields: dict[str, Field], moved: list[str], scout: Scout) -> list[Round]:
    """Impurity favours columns with many values, so it chooses among those that moved by themselves while any do."""
    features = {name: _features(field) for name, field in fields.items()}
    new_rows, rounds, joint = scout.values.sum(), list[Round](), 0
    by_chance = np.sqrt((1 / new_rows + 1 / (len(scout.values) - new_rows)) / 12)
    while features:
        trees, chances = scout.grow(np.array([one for own in features.values() for one in own]).T)
        area = auc(scout.values.astype(np.intp), chances)
        starts = np.cumsum([0, *map(len, features.values())])[:-1]
        decreases = np.add.reduceat(impurity_decreases(trees, scout.threads).sum(axis=0), starts)
        importance = dict(zip(features, decreases, strict=True))
        removed = [name for name in moved if name in features]
        if removed and len(rounds) < _ROUNDS - 1:
            removed = [name for name in removed if importance[name] >= max(map(importance.__getitem__, removed)) / 4]
        elif not removed and joint < _JOINT_ROUNDS and area > max(_TELLING, 0.5 + 5 * by_chance):
            ranked, joint = sorted(features, key=lambda name: -importance[name]), joint + 1
            removed = [name for name in ranked[:2] if importance[name] >= importance[ranked[0]] / 2]
        rounds.append(Round(area, tuple(removed)))
        if not removed:
            return rounds
        features = {name: own for name, own in features.items() if name not in removed}
    return [*rounds, Round(0.5, ())]


def _without_idle_rounds(rounds: list[Round], moved: list[str]) -> list[Round]:
    """Columns that did not move by themselves are blamed only if half of what was left goes with them."""
    start = next(at for at, one in enumerate(rounds) if not set(one.removed) & set(moved))
    halved = (at for at in range(start, len(rounds)) if rounds[at].auc - 0.5 < (rounds[start].auc - 0.5) / 2)
    last = next(halved, start)
    return [*rounds[:last], Round(rounds[last].auc, ())]


def _features(field: Field) -> list[np.ndarray]:
    """Levels by label and by frequency. A mean of the target would find differences where there are none."""
    return [field.values, field.counts[field.codes].astype(np.float64)] if len(field.labels) > 8 else [field.values]


def _proxies(moved: list[Field], shifts: dict[str, Shift], clock: Field | None, is_new: np.ndarray) -> tuple[str, ...]:
    """Ids that move at all, and whatever only ever rises or falls with time."""
    if not moved:
        return ()
    steady = directions(np.array([field.values for field in moved]).T, is_new * 1.0 if clock is None else clock.values)

    def tracks_time(field: Field, sign: float) -> bool:
        if field.is_id:
            return shifts[field.name].auc >= _TELLING or bool(sign)
        if field.kind == "date" or (clock is not None and field.kind == "number"):
            return bool(sign) and (len(field.distinct) > 2 or field.counts[:-1].min() > 0.1 * len(is_new))
        return bool(sign) and field.kind == "number" and "year" in field.words

    return tuple(field.name for field, sign in zip(moved, steady, strict=True) if tracks_time(field, sign))


def _finding(field: Field, shift: Shift, sides: Sides, is_proxy: bool) -> Finding:
    change, figures = describe_shift(field, sides.is_new)
    where = "in the latest rows" if sides.cut else "in the new rows"
    what = "only tracks time" if is_proxy else f"is different {where}"
    severity: Severity = "medium" if shift.auc >= 0.7 or is_proxy else "low"
    evidence = {"auc alone": shift.auc, "tracks time": is_proxy, "change": change} | figures
    return Finding("drift", (field.name,), f"{show([field.name])} {what}: {change}.", severity, evidence)


def _joint_finding(name: str, shift: Shift) -> Finding:
    change = "it looks the same by itself, but goes with other columns in a new way"
    evidence = {"auc alone": shift.auc, "tracks time": False, "change": change}
    return Finding("drift", (name,), f"{show([name])} helps to tell the rows apart: {change}.", "low", evidence)


def _remarks(sides: Sides, time: str | None) -> list[str]:
    remarks = [f"The new rows are those from {sides.cut} on, by {show([time])}."] * bool(sides.cut)
    if len(sides.is_new) < sum(sides.rows):
        remarks.append(f"Compared: a sample of {(~sides.is_new).sum():,} old and {sides.is_new.sum():,} new rows.")
    if sides.missing:
        remarks.append(f"Not in the new table, so not compared: {show(sides.missing, 10)}.")
    if sides.extra:
        remarks.append(f"Only in the new table, so not compared: {show(sides.extra, 10)}.")
    if min(sides.rows) < _ENOUGH_ROWS:
        remarks.append("With so few rows, only the plainest changes can be told from chance.")
    return remarks
