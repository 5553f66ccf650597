"""The benchmark tasks, as raw pandas frames and as the one float32 matrix that every library is given.

Nothing here uses tablewood's own reading or encoding, so a fault there cannot tilt a comparison.

    task = load("adult")            # or load("adult").inner(), to tune without seeing the test part
    model.fit(task.train.matrix, task.train.y)      # or task.train.frame
    task.loss(task.predict(model, task.test.matrix))
"""

import os
import tomllib
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from measures import loss_of

from tablewood.demo import truths
from tablewood.demo.sales import demo_table

DATA = Path(os.environ.get("TABLEWOOD_DATA") or Path(__file__).resolve().parents[2] / "shared" / "data")
DEMO = "demo"


@dataclass(frozen=True)
class Part:
    frame: pd.DataFrame | None  # as pandas reads the file, less the target
    matrix: np.ndarray  # float32, C order: alphabetical category codes, -1 for missing, the date in six parts
    y: np.ndarray  # float64 (its log where the task says so), or class codes from 0
    when: np.ndarray | None  # datetime64, on time splits

    def take(self, rows):
        return Part(
            self.frame.iloc[rows].reset_index(drop=True),
            self.matrix[rows],
            self.y[rows],
            None if self.when is None else self.when[rows],
        )


@dataclass(frozen=True)
class Task:
    name: str
    classification: bool
    time: str | None  # the column that the split follows
    train: Part
    test: Part

    @property
    def rows(self):
        return len(self.train.y) + len(self.test.y)

    def inner(self):
        """The same kind of split, with the same share held out, made from the training part alone."""
        when = self.train.when
        cut = None if when is None else np.sort(when)[len(when) ** 2 // self.rows]
        train, test = _split(self.train, cut, seed=1)
        return replace(self, train=train, test=test)

    def predict(self, model, X):
        return model.predict_proba(X) if self.classification else model.predict(X)

    def loss(self, predictions):
        return loss_of(predictions, self.test.y, self.classification)


def specifications():
    path = DATA / "tasks.toml"
    return tomllib.loads(path.read_text()) if path.exists() else {}


def names():
    """The public tasks that are at hand, then the demo table."""
    return [*specifications(), DEMO]


def load(name):
    if name == DEMO:
        spec = {"target": truths.TARGET, "task": "regression", "log": True}
        spec |= {"time": truths.TIME, "test_from": "2019-07-01"}
        frame = demo_table(truths.FULL_SIZE).to_pandas()
    else:
        spec = specifications()[name]
        frame = pd.read_csv(DATA / spec["file"], sep=spec.get("separator", ","), low_memory=False)
    frame = frame.drop(columns=spec.get("drop", [])).dropna(subset=spec["target"]).reset_index(drop=True)

    target = frame.pop(spec["target"])
    classification = spec["task"] == "classification"
    y = pd.factorize(target, sort=True)[0] if classification else target.to_numpy(np.float64)
    time = spec.get("time")
    when = None if time is None else pd.to_datetime(frame[time], utc=True).dt.tz_localize(None).to_numpy()
    whole = Part(frame, _matrix(frame, time, when), np.log(y) if spec.get("log") else y, when)
    cut = None if time is None else np.datetime64(spec["test_from"])
    return Task(name, classification, time, *_split(whole, cut, seed=0))


def _split(part, cut, seed):
    """Rows from the time `cut` on are held out; without one, the last fifth of a shuffle."""
    if cut is not None:
        return part.take(np.flatnonzero(part.when < cut)), part.take(np.flatnonzero(part.when >= cut))
    order = np.random.default_rng(seed).permutation(len(part.y))
    first_test = int(len(order) * 0.8)
    return part.take(order[:first_test]), part.take(order[first_test:])


def _matrix(frame, time, when):
    columns = []
    for name, column in frame.items():
        if name == time:
            date = pd.DatetimeIndex(when)
            days = (date - pd.Timestamp(0)) / pd.Timedelta(days=1)
            columns += [date.year, date.month, date.day, date.dayofweek, date.dayofyear, days]
        elif pd.api.types.is_numeric_dtype(column):
            columns.append(column.fillna(-1))
        else:
            columns.append(pd.factorize(column, sort=True)[0])
    return np.ascontiguousarray(np.array([np.asarray(column, np.float32) for column in columns]).T)
