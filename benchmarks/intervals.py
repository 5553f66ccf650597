"""Coverage and width of 90% intervals, and the error of a trend carried forward.

The constant band is split conformal: the same estimator is fitted on an inner split of the training part, and the
90th percentile of its errors there is put on both sides of every prediction.
"""

import math
import warnings
from dataclasses import replace

import numpy as np
import tasks
from forest_libraries import THREADS
from forest_tables import markdown_table

import tablewood as tw

LEVEL = 0.9
MOST_SHUFFLED = 50_000


def models(task):
    settings = {"n_jobs": THREADS, "random_state": 0}
    return {"forest": tw.ForestRegressor(**settings), "blend": tw.BlendRegressor(time=task.time, **settings)}


def shuffled(task):
    """A random split of the training part of a task that follows time."""
    order = np.random.default_rng(0).permutation(len(task.train.y))[:MOST_SHUFFLED]
    train, test = (replace(task.train.take(rows), when=None) for rows in np.split(order, [len(order) * 4 // 5]))
    return replace(task, time=None, train=train, test=test)


def interval_rows(task):
    inner = task.inner()
    for name, model in models(task).items():
        errors = np.sort(np.abs(model.fit(inner.train.frame, inner.train.y).predict(inner.test.frame) - inner.test.y))
        reach = errors[math.ceil(LEVEL * (len(errors) + 1)) - 1]
        low, high = model.fit(task.train.frame, task.train.y).predict_interval(task.test.frame, LEVEL).T
        missed = np.abs(model.predict(task.test.frame) - task.test.y)
        covered, width = np.mean((low <= task.test.y) & (task.test.y <= high)), np.mean(high - low)
        yield [
            task.name,
            "time" if task.time else "random",
            name,
            f"{len(missed):,}",
            f"{covered:.1%}",
            f"{np.mean(missed <= reach):.1%}",
            f"{width / (2 * reach):.2f}",
            f"{width / (2 * np.quantile(missed, covered)):.2f}",
        ]


def trend_rows():
    """A line plus noise of deviation 1, beside two columns of noise, predicted a fifth past the training range."""
    for rows in (300, 3_000, 30_000):
        for rise in (5, 50):
            errors = []
            for seed in range(3):
                rng, x = np.random.default_rng([rows, rise, seed]), np.linspace(0, 1.2, rows * 6 // 5)
                X, y = np.column_stack((x, rng.normal(size=(len(x), 2)))), rise * x + rng.normal(size=len(x))
                blend = tw.BlendRegressor(time=0, n_jobs=THREADS, random_state=0).fit(X[:rows], y[:rows])
                forest = tw.ForestRegressor(n_jobs=THREADS, random_state=0).fit(X[:rows], y[:rows])
                noise = np.sqrt(np.mean((y - rise * x)[rows:] ** 2))
                errors.append(
                    [np.sqrt(np.mean((one.predict(X[rows:]) - y[rows:]) ** 2)) / noise for one in (blend, forest)]
                )
            yield [f"{rows:,}", str(rise), *(f"{worst:.2f}" for worst in np.max(errors, axis=0))]


def harm_row(task):
    blend = tw.BlendRegressor(time=task.time, n_jobs=THREADS, random_state=0).fit(task.train.frame, task.train.y)
    if (trend := blend.trend_) is None:
        return [task.name, "none", "1 (the same model)"]
    loss = task.loss(blend.predict(task.test.frame))
    without = task.loss(blend.set_params(trend=False).fit(task.train.frame, task.train.y).predict(task.test.frame))
    return [task.name, "growth" if trend.is_growth else "line", f"{loss / without:.3f}"]


def main():
    warnings.simplefilter("ignore")
    names = [name for name, spec in tasks.specifications().items() if spec["task"] == "regression"] or [tasks.DEMO]
    own = [tasks.load(name) for name in names]
    over_time = [task for task in own if task.time]
    heading = ["Task", "Split", "Model", "Rows", "Covered", "By the constant band", "Width / its", "At equal coverage"]
    rows = [row for task in own + [shuffled(task) for task in over_time] for row in interval_rows(task)]
    print(markdown_table(heading, rows), end="\n\n")
    heading = ["Rows", "Rise, in deviations", "Blend's error / noise, worst of 3", "A forest's"]
    print(markdown_table(heading, list(trend_rows())), end="\n\n")
    print(markdown_table(["Task", "Trend carried", "Loss / that with trend=False"], list(map(harm_row, over_time))))


if __name__ == "__main__":
    main()
