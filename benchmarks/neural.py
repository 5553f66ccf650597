"""The net beside fastai's tabular_learner, from a raw frame to a fitted model, on two threads.

python benchmarks/neural.py [--inner] [--blend] [--seeds N] [TASK ...]

--inner scores on a split of the training part, which is the place to tune. --blend adds the blend with and without
the net. fastai.tabular needs neither torchvision nor spaCy. Where those do not install beside PyTorch:

    pip install --no-deps fastai
    pip install fastcore fastdownload fastprogress fasttransform plum-dispatch pillow pyyaml requests
"""

import argparse
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path
from statistics import fmean

import numpy as np
import pandas as pd
import torch
from fastai.tabular import all as fastai
from tasks import load

import tablewood as tw

THREADS = 2
TASKS = ["bulldozers", "adult", "bank_marketing"]
FASTAI_SETTINGS = [(64, 5), (256, 10), (256, 5), (1024, 5)]  # batch size, epochs
MOST_CATEGORIES = {"bulldozers": 9_000}  # whole numbers that fastai embeds, as in that table's lesson; 20 by default
WARM_UP_ROWS = 1_500
TARGET = "target"


class Fastai:
    """As in the fast.ai lessons: date parts, Categorify, FillMissing, Normalize, y_range and one cycle at 0.01.

    It learns from every row, and spends no time on validation or on progress bars.
    """

    def __init__(self, task, seed, batch_size, epochs, rate=1e-2):
        self.task, self.seed, self.batch_size, self.epochs, self.rate = task, seed, batch_size, epochs, rate

    def fit(self, frame, y):
        self._prepare(frame, y)
        with self.learner.no_bar(), self.learner.no_logging():
            self.learner.fit_one_cycle(self.epochs, self.rate)
        return self

    def find_rate(self, frame, y):
        self._prepare(frame, y)
        self.learner.path = Path(tempfile.mkdtemp())
        with self.learner.no_bar():
            return self.learner.lr_find(show_plot=False)

    def _prepare(self, frame, y):
        fastai.set_seed(self.seed)
        frame = self._with_date_parts(frame).assign(**{TARGET: y if self.task.classification else np.float32(y)})
        numbers, categories = fastai.cont_cat_split(frame, MOST_CATEGORIES.get(self.task.name, 20), TARGET)
        steps = [fastai.Categorify, fastai.FillMissing, fastai.Normalize]
        block = fastai.CategoryBlock() if self.task.classification else fastai.RegressionBlock()
        table = fastai.TabularPandas(frame, steps, categories, numbers, y_names=TARGET, y_block=block)
        margin = 0.1 * np.ptp(y)
        bounds = None if self.task.classification else (y.min() - margin, y.max() + margin)
        self.learner = fastai.tabular_learner(table.dataloaders(self.batch_size), y_range=bounds)

    def predict(self, frame):
        with self.learner.no_bar():
            return self.learner.get_preds(dl=self.learner.dls.test_dl(self._with_date_parts(frame)))[0].numpy()

    predict_proba = predict

    def _with_date_parts(self, frame):
        if self.task.time is None:
            return frame.copy()
        return fastai.add_datepart(
            frame.assign(**{self.task.time: pd.to_datetime(frame[self.task.time])}), self.task.time
        )


def ours(task, seed, family="Neural", **settings):
    kind = getattr(tw, family + ("Classifier" if task.classification else "Regressor"))
    return kind(time=task.time, n_jobs=THREADS, random_state=seed, **settings)


def measure(make, task, seeds):
    """The best time and the mean loss."""
    make(task, 0).fit(task.train.frame[:WARM_UP_ROWS], task.train.y[:WARM_UP_ROWS])
    seconds, losses = [], []
    for seed in range(seeds):
        start = time.perf_counter()
        model = make(task, seed).fit(task.train.frame, task.train.y)
        seconds.append(time.perf_counter() - start)
        losses.append(task.loss(task.predict(model, task.test.frame)))
    return min(seconds), fmean(losses)


def contenders(with_blend):
    """fastai runs at its default batch size, and at larger ones, which are much quicker."""
    found = {"tablewood net": ours}
    for batch_size, epochs in FASTAI_SETTINGS:
        found[f"fastai, batch {batch_size}, {epochs} epochs"] = partial(Fastai, batch_size=batch_size, epochs=epochs)
    if with_blend:
        found["blend"] = partial(ours, family="Blend")
        found["blend with the net"] = partial(ours, family="Blend", members=["forest", "boosting", "neural"])
    return found


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tasks", nargs="*", default=TASKS)
    parser.add_argument("--inner", action="store_true")
    parser.add_argument("--blend", action="store_true")
    parser.add_argument("--seeds", type=int, default=1)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    torch.set_num_threads(THREADS)
    for name in options.tasks:
        task = load(name).inner() if options.inner else load(name)
        figures = {}
        for contender, make in contenders(options.blend).items():
            seconds, loss = figures[contender] = measure(make, task, options.seeds)
            net_seconds, net_loss = figures["tablewood net"]
            ratios = f"{seconds / net_seconds:5.1f}x the net's time, {loss / net_loss:.3f}x its loss"
            print(f"{name:15} {contender:30} {seconds:6.2f} s  loss {loss:.4f}  {ratios}", flush=True)
